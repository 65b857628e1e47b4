// The page as the person sees it, which goes with every question. The limits are those of the API's `Snapshot`.
import { all } from "../events.js";
import { root } from "./state.js";

const MOST_CHARTS = 12;
const MOST_POINTS = 100;
const POINT_CHARACTERS = 300;
const TITLE_CHARACTERS = 160;

export const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1).toWellFormed()}…` : text);
const oneLine = (text, most) => cut(text.trim().replace(/\s+/g, " "), most);

/** The run page also focuses a step that its address does not name: the first failure. */
export const focusedStep = () => document.querySelector("main .tree [aria-current]");

export function place() {
  const query = new URLSearchParams(location.search);
  query.delete("draft"); // the editor's fields say how it stands now
  if (focusedStep()) query.set("step", new URL(focusedStep().href).searchParams.get("step"));
  return { path: `/${location.pathname.slice(root.length)}`, query };
}

function chart(title, values) {
  const left = values.length > MOST_POINTS ? ` (the last ${MOST_POINTS} of ${values.length} points)` : "";
  const points = values.slice(-MOST_POINTS).map((value) => oneLine(value, POINT_CHARACTERS));
  return { title: oneLine(title, TITLE_CHARACTERS) + left, points };
}

function charts() {
  const shown = (selector, within) => all(selector, within).filter((one) => one.checkVisibility());
  const overTime = shown("main .chart > svg").map((svg) =>
    chart(svg.ariaLabel, all(".column", svg).map((column) => column.ariaLabel.replaceAll("\n", "; "))),
  );
  const ranked = shown("main .card:has(h2):has(.hbar)").map((card) =>
    chart(card.querySelector("h2").textContent, shown(".hbar", card).map((bar) => (bar.closest("tr") ?? bar.parentElement).innerText)),
  );
  return [...overTime, ...ranked].filter((one) => one.points.length).slice(0, MOST_CHARTS);
}

/** The fields of a form with data-saved that differ from what is saved. */
function unsaved() {
  const form = document.querySelector("main form[data-saved]");
  if (!form) return {};
  const saved = JSON.parse(form.dataset.saved);
  const plain = (text) => text.replaceAll("\r\n", "\n");
  const typed = Object.entries(Object.fromEntries(new FormData(form)));
  return Object.fromEntries(typed.filter(([name, text]) => name in saved && plain(text) !== plain(saved[name])));
}

export function snapshot() {
  const { path, query } = place();
  const title = oneLine(all(".crumbs > :is(a, h1)").map((crumb) => crumb.textContent).join(" › "), TITLE_CHARACTERS);
  return { path: query.size ? `${path}?${query}` : path, title, charts: charts(), unsaved: unsaved() };
}

function isEdited(field) {
  if (field.options) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((one) => one.defaultSelected));
  return field.matches("[type=checkbox], [type=radio]") ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

export function hasUnsavedEdits() {
  const fields = all(".stage form[method=post] :is(input, textarea, select:has(option))");
  return Object.keys(unsaved()).length > 0 || fields.some(isEdited) || all("main [data-refused]").length > 0;
}
