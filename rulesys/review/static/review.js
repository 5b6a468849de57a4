// Sends the reviewer's changes, and puts the server's answers in place.

import "./dragging.js";
import { ask, byId, place } from "./server.js";
import { showTemplate } from "./sheet.js";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const isEdited = (field) => field.value !== field.defaultValue;
const drafts = () => all("#rules input, #rules textarea").filter(isEdited);
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

// ---- Showing a version

let showings = 0;

/** Keeps the focus, the scroll position and whatever is typed but not yet saved. */
function show(state, finished) {
  const typed = drafts().filter((field) => field.form.id !== finished).map((f) => [f.id, f.value]);
  const editors = all(".editor:not([hidden])").filter((form) => form.id !== finished);
  const unfolded = all("#rules details[open]");
  const focused = document.activeElement;
  const card = focused.closest(".rule");
  const index = all(".rule").indexOf(card);
  const top = card?.getBoundingClientRect().top;

  document.body.dataset.version = state.version;
  place(state.parts);
  Object.assign(byId("undo"), { disabled: !state.undo, title: state.undo });
  for (const { id } of editors) byId(id)?.removeAttribute("hidden");
  for (const { id } of unfolded) byId(id)?.setAttribute("open", "");
  for (const [id, value] of typed.filter(([id]) => byId(id))) {
    byId(id).value = value;
    byId(id).form.classList.toggle("changed", isEdited(byId(id)));
  }
  if (!focused.isConnected) {
    const same = card && (byId(card.id) ?? all(".rule")[index] ?? all(".rule").at(-1));
    // A field that lost the focus would turn the next letters typed into shortcuts, such as accept.
    const done = focused.form?.id === finished && focused.matches(".decision *, .editor *");
    const stays = !done && focused.id && byId(focused.id);
    if (same) scrollBy(0, same.getBoundingClientRect().top - top);
    (stays || same || byId("add")).focus({ preventScroll: true });
    if (stays && focused.selectionStart != null) stays.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }
  fillIn();
}

/** Asks for the slow figures a slice at a time, until they are all there or out of date. */
async function fillIn() {
  const mine = ++showings;
  byId("rest").disabled = !all(".rule[data-rest]").length;
  const wanted = () => all(".rule:has(.pending)").map((card) => `rule=${card.dataset.rule}`);
  const fetchInto = async (path) => {
    while (previewing && mine === showings) await pause(100);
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

// ---- Changes

let queue = Promise.resolve();

/** One at a time, and each about the version that was on screen when it was asked for. */
function send(path, change, form) {
  const { version } = document.body.dataset;
  const faults = form?.querySelector(".faults") ?? byId("trouble");
  previews++;
  waiting = null;
  queue = queue.then(async () => {
    try {
      const state = await ask(`${path}?version=${version}`, { ...change, by: byId("by").value });
      show(state, state.taken && form?.id);
    } catch (refusal) {
      if (!refusal.html) return reportError(refusal);
      if (refusal.status === 409) await refresh(true);
      (faults.isConnected ? faults : byId("trouble")).innerHTML = refusal.html;
    }
  });
}

async function refresh(evenIfSame) {
  const state = await ask("state").catch(() => null);
  if (!state) return;
  if (evenIfSame || state.version !== document.body.dataset.version) show(state);
  else place({ trouble: state.parts.trouble });
}

function changeIn(form) {
  const fields = new FormData(form);
  const { action, variable, term, against } = form.dataset;
  const rule = Number(form.closest(".rule")?.dataset.rule);
  if (action === "reshape") {
    return { action, variable, term, against: against === "1", numbers: fields.getAll("number") };
  }
  const before = fields.get("before") ? Number(fields.get("before")) : null;
  return { action, rule, before, text: fields.get("text") ?? "", comment: fields.get("comment") ?? "" };
}

/** An approval seals what is in the file, so that must be what is on screen. */
function hasUnsavedEdit(within, faults) {
  const edited = all(".corners input, .editor textarea", within).find(isEdited);
  if (!edited) return false;
  faults.innerHTML = '<div class="fault"><p>Save or cancel your edit first, then accept.</p></div>';
  edited.focus();
  return true;
}

function decide(card, action) {
  if (action === "accept" && hasUnsavedEdit(card, card.querySelector(".decision .faults"))) return;
  const form = card.querySelector(".decision");
  const { rule, comment } = changeIn(form);
  send("change", { action, rules: [rule], comment }, form);
}

// ---- Previews: one in flight, and only the newest waits behind it

let previews = 0;
let previewing = false;
let waiting = null;
const savedCurves = new WeakMap();

function curveOf(form) {
  const groups = all("g[data-term]", form.closest("figure"));
  return groups.find((group) => group.dataset.term === form.dataset.term);
}

async function preview(form) {
  waiting = form;
  if (previewing) return;
  previewing = true;
  while (waiting) {
    if (waiting.matches(".editor")) await pause(250);
    const [asked, mine] = [waiting, previews];
    waiting = null;
    const answer = asked && (await ask("preview", changeIn(asked)).catch((refusal) => refusal));
    if (!answer || mine !== previews) continue;
    asked.querySelector(".faults").innerHTML = answer.html ?? "";
    place(answer.parts ?? { effect: "" });
    if (answer.curve) {
      const group = curveOf(asked);
      if (!savedCurves.has(group)) savedCurves.set(group, group.innerHTML);
      group.innerHTML = answer.curve;
    }
  }
  previewing = false;
}

// ---- Events

function openEditor(form) {
  form.hidden = false;
  form.elements.text.focus();
}

/** Selects the stretch of the rule's text that a fault is about. */
function pointAt(area, { line, column, length }) {
  const start = area.value.split("\n").slice(0, line - 1).join("\n").length + (line > 1) + (column - 1);
  area.focus();
  area.setSelectionRange(start, start + Number(length));
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  if (button.dataset.do) decide(button.closest(".rule"), button.dataset.do);
  else if (button.dataset.edit) openEditor(byId(button.dataset.edit));
  else if (button.dataset.line) pointAt(button.form.elements.text, button.dataset);
  else if ("dismiss" in button.dataset) place({ effect: "" });
  else if (button.id === "undo") undo();
  else if (button.id === "rest" && !hasUnsavedEdit(byId("rules"), byId("trouble"))) {
    const rules = all(".rule[data-rest]").map((card) => Number(card.dataset.rule));
    send("change", { action: "accept", rules });
  }
});

function undo() {
  queue.then(() => byId("undo").disabled || send("undo", {}));
}

document.addEventListener("input", ({ target: { form } }) => {
  if (!form?.matches(".corners, .editor")) return;
  form.classList.add("changed");
  preview(form);
});

const submitted = new WeakSet();

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (submitted.has(form)) return; // a double click must not add a rule or a comment twice
  submitted.add(form);
  send("change", changeIn(form), form);
  queue.then(() => submitted.delete(form));
});

document.addEventListener("reset", ({ target: form }) => {
  previews++;
  waiting = null;
  form.querySelector(".faults").innerHTML = "";
  if (form.classList.contains("changed")) place({ effect: "" });
  form.classList.remove("changed");
  const group = form.matches(".corners") && curveOf(form);
  if (savedCurves.has(group)) group.innerHTML = savedCurves.get(group);
  form.hidden = form.matches(".editor");
  (form.closest(".rule") ?? byId("add")).focus({ preventScroll: true });
});

function step(card, by) {
  const cards = all(".rule");
  const next = cards[card ? cards.indexOf(card) + by : 0];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

const KEYS = {
  j: (card) => step(card, 1),
  k: (card) => step(card, -1),
  a: (card) => card && decide(card, "accept"),
  r: (card) => card && decide(card, "reject"),
  c: (card) => card?.querySelector(".decision input").focus(),
  e: (card) => card && openEditor(card.querySelector(".editor")),
  t: (card) => card?.querySelector(".corners input")?.focus(),
  n: () => openEditor(byId("new-rule")),
  u: undo,
  "?": () => showTemplate("help"),
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const held = event.ctrlKey || event.metaKey;
  if (target.closest("dialog")) return;
  if (key === "Escape" && target.matches(".decision *")) target.closest(".rule").focus();
  else if (key === "Escape") target.form?.reset();
  else if (key === "Enter" && held) target.form?.requestSubmit();
  else if (key in KEYS && !held && !event.altKey && !target.matches("input, textarea, select")) {
    event.preventDefault();
    if (!event.repeat || "jk".includes(key)) KEYS[key](target.closest(".rule"));
  }
});

addEventListener("focus", () => drafts().length || (queue = queue.then(() => refresh(false))));
addEventListener("beforeunload", (event) => drafts().length && event.preventDefault());
addEventListener("beforeprint", () => all("details").forEach((details) => (details.open = true)));
fillIn();
