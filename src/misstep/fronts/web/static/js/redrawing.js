// Redrawing parts of a page from the server's own HTML.
import { each, on } from "./events.js";

export async function fetchPage(address, options) {
  const response = await fetch(address, options);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** Replaces the elements with these ids by those of `page`. Returns whether it had any of them. */
export function redraw(page, ids) {
  const focused = document.activeElement?.id;
  const found = ids.filter((id) => page.getElementById(id) && document.getElementById(id));
  for (const id of found) document.getElementById(id).replaceWith(page.getElementById(id));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("redrawn"));
  return found.length > 0;
}

// data-refresh="SECONDS" redraws an element while the server keeps the attribute on it; then the page is reloaded.
each("[data-refresh]", function wait(element) {
  setTimeout(async () => {
    if (!element.isConnected) return;
    const resting = document.hidden || document.querySelector("[aria-busy], dialog[open]");
    const page = resting ? null : await fetchPage(element.dataset.source ?? location.href).catch(() => null);
    if (!page) wait(element);
    else if (page.getElementById(element.id)?.dataset.refresh) redraw(page, [element.id]);
    else location.reload();
  }, element.dataset.refresh * 1000);
});

// data-load="ADDRESS" on a <details> fetches the rest of its content when it is first opened.
export async function load(details) {
  const address = details.dataset.load;
  if (!address) return;
  delete details.dataset.load;
  const page = await fetchPage(address).catch(() => null);
  if (!page) return Object.assign(details.dataset, { load: address });
  details.append(...(page.querySelector("main .empty") ? [page.querySelector("main .empty")] : page.body.childNodes));
  document.dispatchEvent(new Event("redrawn"));
}

document.addEventListener("toggle", (event) => event.target.open && load(event.target), true);

// data-later="ADDRESS" fetches an element's content once the page is shown. If that fails, it keeps what it has.
each("[data-later]", async (element) => {
  const page = await fetchPage(element.dataset.later).catch(() => null);
  if (page && !page.querySelector("main")) element.replaceChildren(...page.body.childNodes);
});

// A link with data-replace="ID" puts what it leads to in that element's place.
on("click", "a[data-replace]", async (link, event) => {
  event.preventDefault();
  link.setAttribute("aria-busy", "true");
  const page = await fetchPage(link.href).catch(() => null);
  if (!page || !redraw(page, [link.dataset.replace])) location.assign(link.href);
});
