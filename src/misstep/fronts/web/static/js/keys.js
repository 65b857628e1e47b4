// A key press acts on the element whose data-key names it: a field is focused, anything else is clicked.
import { all } from "./events.js";

export function isShortcut(event) {
  const typing = event.target.closest?.("input:not([type=checkbox]), textarea, select, [contenteditable], .side-panel");
  return !(typing || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented);
}

document.addEventListener("keydown", (event) => {
  if (!isShortcut(event) || event.repeat) return;
  const scope = document.querySelector("dialog[open]") ?? document;
  const target = all("[data-key]", scope).find((one) => one.dataset.key === event.key && one.checkVisibility());
  if (!target) return;
  event.preventDefault();
  if (target.matches("input, textarea")) target.focus();
  else target.click();
});
