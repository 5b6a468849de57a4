// The dialog that shows patients, explanations and help.

import { ask, byId, place } from "./server.js";

const dialog = document.querySelector("dialog");
let list = null; // the address of the list of patients that is open, or that this one came from

function show(html, canGoBack) {
  place({ sheet: html });
  byId("back").hidden = !canGoBack;
  if (!dialog.open) dialog.showModal();
  dialog.querySelector(canGoBack ? "#back" : ".close").focus();
  dialog.scrollTop = 0;
}

async function open(path) {
  const isList = path.startsWith("patients");
  if (isList || !dialog.open) list = isList ? path : null;
  const html = await ask(path).then(({ parts }) => parts.sheet, (refusal) => refusal.html);
  show(html, list && !isList);
}

export function showTemplate(id) {
  show(byId(id).innerHTML, false);
}

document.addEventListener("click", ({ target, offsetX, offsetY }) => {
  const outside = offsetX < 0 || offsetY < 0 || offsetX > dialog.offsetWidth || offsetY > dialog.offsetHeight;
  const asked = target.closest("button")?.dataset ?? {};
  if (asked.open) open(asked.open);
  else if (asked.show) showTemplate(asked.show);
  else if (asked.start) open(`${list.split("&start=")[0]}&start=${asked.start}`);
  else if (target.id === "back") open(list);
  else if ("close" in asked || (target === dialog && outside)) dialog.close();
});
