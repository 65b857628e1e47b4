// Dialogs, menus, tabs, copy buttons, toasts and the theme.
import { all, each, on } from "./events.js";

const TOAST_MS = 6000;
const COPIED_MS = 1500;
const YEAR_SECONDS = 31536000;

function open(dialog) {
  dialog.showModal();
  dialog.querySelector("[aria-invalid], [autofocus], input:not([type=hidden]), textarea, select")?.focus();
}

on("click", "[data-open]", (button) => open(document.getElementById(button.dataset.open)));
on("click", "[data-close]", (button) => button.closest("dialog").close());
each("dialog:has([data-refused]), dialog[data-shown]", open);
each("[aria-invalid]", (field) => field === document.querySelector("[aria-invalid]") && field.focus());

document.addEventListener("click", (event) => {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(event.target) && !event.target.closest("[data-open]");
});
on("keydown", ".menu[open]", (menu, event) => {
  if (event.key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

// On a phone the tabs are a strip, whose current one may lie beyond the edge.
each(".sidebar-tabs > [aria-current]", (tab) => (tab.parentElement.scrollLeft = tab.offsetLeft - tab.offsetWidth));

function choose(chosen) {
  for (const tab of chosen.parentElement.children) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  chosen.focus();
}

on("click", "[role=tab]", choose);
on("keydown", "[role=tab]", (tab, event) => {
  const next = { ArrowLeft: tab.previousElementSibling, ArrowRight: tab.nextElementSibling }[event.key];
  if (next) choose(next);
});

async function copy(text, beside) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page that is served over plain HTTP from another machine has no clipboard object.
  const area = beside.parentElement.appendChild(Object.assign(document.createElement("textarea"), { value: text }));
  area.select();
  document.execCommand("copy");
  area.remove();
}

on("click", "[data-copy]", async (button) => {
  await copy(button.dataset.copy || button.previousElementSibling.innerText, button);
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), COPIED_MS);
});

on("click", "[data-dismiss]", (button) => button.parentElement.remove());
each(".toast.good", (toast) => setTimeout(() => toast.remove(), TOAST_MS));

// Choosing the system's own theme forgets the choice, so the page follows the system again.
on("click", "[data-theme-toggle]", () => {
  const page = document.documentElement.dataset;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (page.theme ?? system) === "dark" ? "light" : "dark";
  if (theme === system) delete page.theme;
  else page.theme = theme;
  document.cookie = `misstep_theme=${theme}; path=${page.root}; max-age=${theme === system ? 0 : YEAR_SECONDS}; samesite=lax`;
});
