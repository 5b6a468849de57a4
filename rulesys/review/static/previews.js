// Shows what an edit would do. One request is in flight, and only the newest waits behind it.

import { redrawn } from "./drafts.js";
import { ask, pause, place } from "./server.js";

let round = 0;
let waiting = null;
let latest = null; // the form last previewed, unless something was sent or cancelled since
let running = false;
const savedCurves = new WeakMap();

const curvesOf = (form) => form.closest("figure")?.querySelector(".curves");

export const isPreviewing = () => running;

export function dropPreviews() {
  round++;
  waiting = latest = null;
}

/** An answer to an earlier change has wiped the preview. That of a `refused` form keeps its fault. */
export function resumePreview(refused) {
  const form = latest && redrawn(latest);
  if (form?.matches("#rules .changed") && form.dataset.draft !== refused?.dataset.draft) preview(form);
}

export function restoreCurves(form) {
  const group = curvesOf(form);
  if (savedCurves.has(group)) group.innerHTML = savedCurves.get(group);
}

/** What a form asks for, about the version that is on screen. */
export function changeIn(form) {
  const fields = new FormData(form);
  const { action, variable, term, against } = form.dataset;
  const rule = Number(form.closest(".rule")?.dataset.rule);
  if (action === "reshape") {
    return { action, rule, variable, term, against: against === "1", numbers: fields.getAll("number") };
  }
  const following = form.elements.before?.selectedOptions[0]?.dataset.rule;
  const before = following ? Number(following) : null;
  return { action, rule, variable, before, text: fields.get("text") ?? "", comment: fields.get("comment") ?? "" };
}

export async function preview(form) {
  waiting = latest = form;
  if (running) return;
  running = true;
  while (waiting) {
    if (waiting.matches(".editor")) await pause(250);
    const [asked, mine] = [waiting, round];
    waiting = null;
    const answer = asked?.isConnected && (await ask("preview", changeIn(asked)).catch((refusal) => refusal));
    if (!answer || mine !== round || !asked.isConnected) continue;
    asked.querySelector(".faults").innerHTML = answer.html ?? "";
    place(answer.parts ?? { effect: "" });
    if (answer.curves) {
      const group = curvesOf(asked);
      if (!savedCurves.has(group)) savedCurves.set(group, group.innerHTML);
      group.innerHTML = answer.curves;
    }
  }
  running = false;
}
