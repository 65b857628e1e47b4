// What will be sent with the next question, shown above it.
import { focusedStep, place, snapshot } from "./snapshot.js";
import { part } from "./state.js";

const NO_FILTERS = ["agent", "step", "cursor", "days", "since", "until"];

export const icon = (name) => part("icons").content.querySelector(`[data-for=${name}] svg`).cloneNode(true);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function chip(kind, label, { tip = label, tone = "", remove } = {}) {
  const made = element("span", { className: `chip ${tone}` }, icon(kind), element("span", {}, label));
  made.dataset.tip = tip;
  if (remove) made.append(element("button", { type: "button", ariaLabel: `Remove ${label}`, onclick: remove }, icon("remove")));
  return made;
}

const counted = (items, noun) => `${items.length} ${noun}${items.length === 1 ? "" : "s"}`;

function windowOf(query) {
  if (query.get("since") || query.get("until")) {
    return ["since", "until"].filter((end) => query.get(end)).map((end) => `${end} ${query.get(end).slice(0, 10)}`).join(" ");
  }
  return query.get("days") && (query.get("days") === "1" ? "Today" : `${query.get("days")} days`);
}

function pageChips() {
  const { title, charts, unsaved } = snapshot();
  const { query } = place();
  const filters = [...query].filter(([name]) => !NO_FILTERS.includes(name)).map((pair) => pair.join(": "));
  const fields = Object.keys(unsaved);
  return [
    chip("page", title.split(" › ").slice(-2).join(" › "), { tip: `This page: ${title}` }),
    focusedStep() && chip("step", `Step: ${focusedStep().querySelector("span").textContent}`),
    filters.length && chip("filters", counted(filters, "filter"), { tip: filters.join("\n") }),
    windowOf(query) && chip("window", windowOf(query)),
    charts.length && chip("charts", counted(charts, "chart"), { tip: charts.map((one) => one.title).join("\n") }),
    fields.length && chip("unsaved", `Unsaved ${fields.join(", ")}`, { tone: "warn" }),
  ].filter(Boolean);
}

export function drawChips({ pins, quotes, unpin, unquote }) {
  part("context").replaceChildren(
    ...pageChips(),
    ...pins.map((pin) => chip(pin.kind, pin.label, { tone: "accent", remove: () => unpin(pin) })),
    ...quotes.map((quote) => chip("quote", quote, { tone: "accent", remove: () => unquote(quote) })),
  );
}
