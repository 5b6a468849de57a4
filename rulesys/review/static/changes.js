// Sends the reviewer's changes in order, and puts the server's answers in place.

import { fieldsOf, keepingDrafts, redrawn } from "./drafts.js";
import { dropPreviews, isPreviewing, resumePreview } from "./previews.js";
import { all, ask, byId, pause, place } from "./server.js";

let queue = Promise.resolve();
let unanswered = 0;
let showings = 0;

export const isSending = () => unanswered > 0;
export const whenSent = (task) => (queue = queue.then(task).catch(reportError));

/** The rules on screen stay there, so that no other rule slides under the pointer or the focus. */
function onScreen() {
  const query = new URLSearchParams({ drawn: document.body.dataset.version });
  for (const card of all(".rule")) query.append("keep", card.dataset.key);
  return query;
}

function show(state, saved) {
  document.body.dataset.version = state.version;
  keepingDrafts(() => place(state.parts), saved);
  Object.assign(byId("undo"), { disabled: !state.undo, title: state.undo?.title ?? "" });
  byId("undo").dataset.number = state.undo?.number ?? "";
  fillIn();
}

/** A change is about the version, and under the name, that were on screen when it was made. */
export function send(path, change, form) {
  const about = new URLSearchParams({ version: document.body.dataset.version, by: byId("by").value });
  const saved = form && { draft: form.dataset.draft, values: fieldsOf(form).map((field) => field.value) };
  dropPreviews();
  unanswered++;
  return whenSent(async () => {
    try {
      const body = typeof change === "function" ? change() : change;
      if (!body) return;
      const state = await ask(`${path}?${about}&${onScreen()}`, body);
      place({ trouble: "" });
      show(state, saved);
      resumePreview();
    } catch (refusal) {
      if (!refusal.html) throw refusal;
      await refused(refusal, form);
      resumePreview(form);
    } finally {
      unanswered--;
    }
  });
}

async function refused(refusal, asked) {
  if (refusal.status === 409) await refresh(true);
  place({ effect: "" });
  const form = asked && redrawn(asked);
  (form?.querySelector(".faults") ?? byId("trouble")).innerHTML = refusal.html;
  const waited = document.activeElement === (form?.closest(".rule") ?? byId("add"));
  if (form?.matches(".editor") && waited) form.elements.text.focus();
}

export async function refresh(evenIfSame) {
  const state = await ask(`state?${onScreen()}`).catch(() => null);
  if (!state) return;
  if (evenIfSame || state.version !== document.body.dataset.version) show(state);
  else place({ notices: state.parts.notices });
}

/** Asks for the slow figures a slice at a time, until they are all there or out of date. */
export async function fillIn() {
  const mine = ++showings;
  byId("rest").disabled = !all(".rule[data-rest]").length;
  const wanted = () => all(".rule:has(.pending)").map((card) => `rule=${card.dataset.rule}`);
  const fetchInto = async (path) => {
    while (isPreviewing() && mine === showings) await pause(100);
    const { parts } = mine === showings ? await ask(path) : {};
    if (mine === showings) place(parts);
  };
  try {
    for (let round = 0; mine === showings && (round === 0 || wanted().length); round++) {
      if (wanted().length) await fetchInto(`figures?${wanted().join("&")}`);
      await pause(round ? Math.min(20 * round, 500) : 250); // the next decision may be on its way
      if (round === 0) await fetchInto("findings");
    }
  } catch {
    // They stay pending. The next thing that the reviewer does will say what is wrong.
  }
}
