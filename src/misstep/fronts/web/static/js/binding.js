// A binding is read back in plain words as it is typed.
import { on } from "./events.js";
import { fetchPage, redraw } from "./redrawing.js";

const PAUSE_MS = 300;
const input = document.querySelector("[data-reading]");
let timer;

async function read() {
  const binding = input.value;
  const body = new URLSearchParams({ binding });
  const page = await fetchPage(input.dataset.reading, { method: "POST", body }).catch(() => null);
  if (page && input.value === binding) redraw(page, ["reading"]);
}

input.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(read, PAUSE_MS);
});

on("click", "[data-example]", (button) => {
  input.value = [input.value.trim().replace(/;$/, ""), button.textContent].filter(Boolean).join("; ");
  input.focus();
  read();
});
