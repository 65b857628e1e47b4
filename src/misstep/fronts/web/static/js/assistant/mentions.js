// Typing @ lists things to pin. The arrows move, Enter or Tab chooses, and Escape closes the list.
import { element, icon } from "./chips.js";
import { call } from "./server.js";
import { place } from "./snapshot.js";
import { aside, part } from "./state.js";

const PAUSE_MS = 120;
const TYPED = /(?:^|\s)@((?:[^@\s][^@\n]{0,59})?)$/;

export function offerMentions(field, pin) {
  const [box, list, note] = [part("mentions"), part("options"), part("mentions").querySelector("p")];
  let [start, found, chosen, timer] = [null, null, 0, null]; // `found` is null while the list is behind the text

  function close() {
    clearTimeout(timer);
    [start, timer, box.hidden] = [null, null, true];
    field.removeAttribute("aria-activedescendant");
  }

  function mark(index) {
    chosen = (index + list.children.length) % list.children.length;
    [...list.children].forEach((option, at) => (option.ariaSelected = at === chosen));
    field.setAttribute("aria-activedescendant", list.children[chosen].id);
    list.children[chosen].scrollIntoView({ block: "nearest" });
  }

  function choose(thing) {
    field.setRangeText(`@${thing.label} `, start, field.selectionStart, "end");
    close();
    pin(thing);
  }

  function option(thing, index) {
    const kind = element("span", { className: "small pushed" }, thing.kind.replace("_", " "));
    const made = element("div", { id: `ask-option-${index}`, role: "option", onclick: () => choose(thing) });
    made.append(icon(thing.kind), element("span", { className: "truncate" }, thing.label), kind);
    return made;
  }

  async function search(words, mine) {
    const run = document.querySelector("main .tree") && decodeURIComponent(place().path.split("/")[2]);
    const answer = await call("GET", "mentions", { text: words, agent: aside.dataset.agent, run_id: run }).catch((error) => error);
    if (mine !== timer) return;
    found = answer.items ?? [];
    list.replaceChildren(...found.map(option));
    list.hidden = !found.length;
    note.textContent = found.length ? "" : (answer.message ?? "Nothing has that name.");
    if (found.length) mark(0);
    else if (words.includes(" ")) close();
    else field.removeAttribute("aria-activedescendant");
  }

  field.addEventListener("input", () => {
    const words = TYPED.exec(field.value.slice(0, field.selectionStart))?.[1];
    if (words === undefined || (words && start === null)) return close();
    if (start === null) [list.hidden, note.textContent] = [true, "Looking…"];
    [start, found, box.hidden] = [field.selectionStart - words.length - 1, null, false];
    clearTimeout(timer);
    const mine = (timer = setTimeout(() => search(words, mine), PAUSE_MS));
  });

  field.addEventListener("keydown", (event) => {
    if (box.hidden || event.isComposing) return;
    if (["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) return close();
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") close();
    else if (!move && event.key !== "Enter" && event.key !== "Tab") return;
    else if (found?.length === 0) return close();
    else if (found && move) mark(chosen + move);
    else if (found) choose(found[chosen]);
    event.preventDefault();
  });

  box.addEventListener("pointerdown", (event) => event.preventDefault());
  for (const type of ["blur", "pointerdown"]) field.addEventListener(type, close);
}
