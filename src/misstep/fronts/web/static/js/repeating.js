// Lists of fields that grow and shrink. A [data-repeating] holds the list, and a <template> of one blank item.
import { on } from "./events.js";

on("click", "[data-repeating] [data-add]", (button) => {
  const group = button.closest("[data-repeating]");
  const list = group.querySelector(".repeating");
  list.append(group.querySelector("template").content.cloneNode(true));
  list.lastElementChild.querySelector("input, textarea").focus();
});

on("click", "[data-repeating] [data-remove]", (button) => {
  button.closest("[data-repeating]").querySelector("[data-add]").focus();
  button.closest("li").remove();
});
