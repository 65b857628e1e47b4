// The ways into the assistant. The rest of it is fetched only once it is opened.
import { on } from "../events.js";

const MARGIN = 8;
const aside = document.getElementById("assistant");
const button = document.getElementById("ask-button");
const offer = document.getElementById("ask-selection");

function show(shown) {
  aside.hidden = !shown;
  button.ariaExpanded = shown;
  const path = document.documentElement.dataset.root;
  document.cookie = `misstep_assistant=open; path=${path}; samesite=lax${shown ? "" : "; max-age=0"}`;
}

async function open(wish = {}) {
  const wasClosed = aside.hidden;
  show(true);
  return (await import("./panel.js")).enter({ wasClosed, ...wish });
}

/** The selected text and where it is. The editors' text areas count, but no other field. */
function selected() {
  const field = document.activeElement;
  if (field?.matches("input, textarea")) {
    const text = field.matches("main textarea") && field.value.slice(field.selectionStart, field.selectionEnd).trim();
    return text ? { text, box: field.getBoundingClientRect(), within: field } : null;
  }
  const text = getSelection().toString().trim();
  const range = text && getSelection().getRangeAt(0);
  return range ? { text, box: range.getBoundingClientRect(), within: range.startContainer.parentElement } : null;
}

function offerToQuote() {
  const found = selected();
  if (!found) return offer.togglePopover(false);
  const home = found.within?.closest("dialog") ?? document.body; // all else is inert while a dialog is open
  if (offer.parentElement !== home) home.append(offer);
  offer.togglePopover(true);
  const within = (value, most) => `${Math.max(MARGIN, Math.min(value, most - MARGIN))}px`;
  offer.style.left = within(found.box.right - offer.offsetWidth, innerWidth - offer.offsetWidth);
  offer.style.top = within(found.box.bottom + MARGIN / 2, innerHeight - offer.offsetHeight);
}

function openWithSelection() {
  const quote = selected()?.text;
  offer.togglePopover(false);
  offer.closest("dialog")?.close();
  open({ quote, focus: true });
}

for (const type of ["pointerup", "keyup"]) document.addEventListener(type, () => setTimeout(offerToQuote));
document.addEventListener("selectionchange", () => offer.matches(":popover-open") && !selected() && offer.hidePopover());
document.addEventListener("scroll", () => offer.matches(":popover-open") && offerToQuote(), true);
offer.addEventListener("pointerdown", (event) => event.preventDefault());
offer.addEventListener("click", openWithSelection);

// Its key clicks the button too, and always leads to the question.
button.addEventListener("click", (event) => {
  if (aside.hidden || !event.isTrusted || selected()) openWithSelection();
  else aside.dispatchEvent(new Event("dismiss"));
});
aside.addEventListener("dismiss", () => {
  show(false);
  button.focus({ preventScroll: true });
});

on("submit", "form[data-ask]", (form, event) => {
  event.preventDefault();
  open({ question: form.querySelector("input").value.trim(), focus: true });
  form.reset();
});
on("input", "form[data-ask] input", (box) => /(^|\s)@$/.test(box.value) && open({ box, focus: true }));
on("click", "[data-question]", (suggestion) => open({ question: suggestion.textContent, focus: true }));

if (!aside.hidden) open();
