// Sending forms: once only, after a question where one is asked, and in the background where they say so.
import { all, on } from "./events.js";
import { fetchPage, redraw } from "./redrawing.js";

const rest = () => all("[aria-busy]").forEach((element) => element.removeAttribute("aria-busy"));

on("change", "[data-submit]", (control) => control.form.requestSubmit());

on("submit", "form[data-filters]", (form, event) => {
  event.preventDefault();
  for (const kept of all("[type=hidden]", form)) {
    if (all("select, input:not([type=hidden])", form).some((control) => control.name === kept.name)) kept.remove();
  }
  const given = [...new FormData(form, event.submitter)].filter(([, value]) => value !== "");
  const address = new URL(form.getAttribute("action"), location.href);
  address.search = new URLSearchParams(given);
  location.assign(address);
});

on("submit", "form[method=post]", async (form, event) => {
  if (event.defaultPrevented) return;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.querySelector("[aria-busy]") || (question && !confirm(question))) return event.preventDefault();
  event.submitter?.setAttribute("aria-busy", "true");
  const swap = event.submitter?.dataset.swap ?? form.dataset.swap;
  if (!swap) return;
  event.preventDefault();
  const address = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const page = await fetchPage(address, { method: "POST", body }).catch(() => null);
  rest();
  if (page && redraw(page, swap.split(" "))) redraw(page, ["toasts"]);
  else location.reload();
});

addEventListener("pageshow", rest);
