// The list of a person's conversations.
import { all } from "../events.js";
import { call, drawn } from "./server.js";
import { aside, part, state } from "./state.js";

export async function showHistory(shown) {
  if (shown) {
    part("history").replaceChildren(...(await drawn("conversations")).childNodes);
    for (const row of all(".kept", aside)) row.classList.toggle("current", idOf(row) === state.conversation);
  }
  part("history").hidden = !shown;
  part("thread").hidden = shown;
  aside.querySelector("[data-do=history]").ariaPressed = shown;
}

export const idOf = (within) => Number(within.closest(".kept").dataset.kept);

export async function showEarlier(button) {
  button.replaceWith(...(await drawn("conversations", { cursor: button.dataset.cursor })).childNodes);
}

export function beginRenaming(button) {
  const [title, form] = button.closest(".kept").children;
  [title.hidden, form.hidden] = [form.hidden, title.hidden];
  if (!form.hidden) form.querySelector("input").select();
}

export async function rename(form) {
  const id = idOf(form);
  await call("PATCH", `conversations/${id}`, { title: form.querySelector("input").value });
  await showHistory(true);
  aside.querySelector(`[data-kept="${id}"] button`)?.focus();
}
