// The open panel: what its buttons do, and what it does to the page behind it.
import { on } from "../events.js";
import { addQuote, complain, guarded, post, setUpComposer, showContext, showSettings, write } from "./composer.js";
import { element } from "./chips.js";
import { beginRenaming, idOf, rename, showEarlier, showHistory } from "./history.js";
import { call } from "./server.js";
import { focusedStep, hasUnsavedEdits } from "./snapshot.js";
import { aside, keep, part, recall, state } from "./state.js";
import { drawThread, lastExchange, showLastExchange, writesMade } from "./thread.js";

const ANNOUNCED = { answered: "Answered.", waiting: "A change waits for your approval.", failed: "It failed.", stopped: "Stopped." };

let sending = false;
let unreached = false;
let known = { conversation: undefined, writes: [] }; // the writes that the page behind already shows

const close = () => aside.dispatchEvent(new Event("dismiss"));
const mayLeave = () => !hasUnsavedEdits() || confirm("This page has edits that are not saved. Leave it, and lose them?");
const makeWayForPage = () => aside.offsetWidth >= document.documentElement.clientWidth && close();

async function switchTo(id) {
  keep({ conversation: id, following: null, autoApprove: false });
  await drawThread();
  await showHistory(false);
  showLastExchange();
  part("question").focus();
}

async function ask(question) {
  if (sending || !question) return;
  sending = true;
  part("send").ariaBusy = true;
  try {
    await post(question);
    if (part("question").value.trim() === question) write("");
    if (known.conversation === null) known.conversation = state.conversation;
  } catch (error) {
    if (error.status === 404) await drawThread();
    if (!state.text.includes(question)) write(`${question}\n${state.text}`.trim());
    throw error;
  } finally {
    sending = false;
    part("send").ariaBusy = null;
  }
  await showHistory(false);
  await drawThread();
  showLastExchange();
}

async function decide(button, event) {
  if (event.detail > 1) return; // the second half of a double click may land on the next card
  const card = button.closest("[data-proposal]");
  const exchange = Number(card.closest(".exchange").dataset.exchange);
  keep({ following: exchange });
  const path = `exchanges/${exchange}/steps/${card.dataset.proposal}/${button.dataset.do}`;
  const seen = button.dataset.do === "approve" ? { digest: card.dataset.digest } : {};
  const refusal = await call("POST", path, seen).then(() => null, (error) => error);
  await drawThread();
  if (refusal) complain(refusal.message, card.isConnected ? card.querySelector("[data-refusal]") : undefined);
  else part("thread").focus({ preventScroll: true });
}

function openDraft(link) {
  keep({ rescore: link.href });
  makeWayForPage();
  location.assign(link.href);
}

const ACTIONS = {
  close,
  new: () => switchTo(null),
  history: () => showHistory(part("history").hidden),
  resume: (button) => switchTo(idOf(button)),
  earlier: showEarlier,
  rename: beginRenaming,
  approve: decide,
  deny: decide,
  again(button) {
    write(button.closest(".exchange").querySelector(".asked > p").textContent);
    part("question").focus();
  },
  async delete(button) {
    if (!confirm("Delete this conversation?")) return;
    await call("DELETE", `conversations/${idOf(button)}`);
    if (idOf(button) === state.conversation) keep({ conversation: null, autoApprove: false });
    await Promise.all([drawThread(), showHistory(true)]);
    part("question").focus();
  },
  async stop() {
    await call("POST", `exchanges/${lastExchange().dataset.exchange}/stop`);
    await drawThread();
    part("question").focus();
  },
  reload() {
    if (!mayLeave()) return;
    makeWayForPage();
    if (aside.dataset.page) location.assign(aside.dataset.page);
    else location.reload();
  },
};

function showProgress() {
  const { status, exchange } = lastExchange()?.dataset ?? {};
  [part("stop").hidden, part("send").hidden] = [status !== "answering", status === "answering"];
  if (known.conversation !== state.conversation) known = { conversation: state.conversation, writes: writesMade() };
  if (writesMade().some((id) => !known.writes.includes(id))) part("stale").hidden = false;
  if (Number(exchange) !== state.following) return;
  if (part("status").textContent !== (ANNOUNCED[status] ?? "")) part("status").textContent = ANNOUNCED[status] ?? "";
  if (status === "answering" || status === "waiting") return;
  keep({ following: null });
  const draft = status === "answered" && lastExchange().querySelector("[data-draft]");
  if (draft && !hasUnsavedEdits()) openDraft(draft);
}

aside.addEventListener("built", setUpComposer);
aside.addEventListener("conversation", () => [showSettings(), showContext()]);
aside.addEventListener("progress", showProgress);
aside.addEventListener("problem", ({ detail }) => complain(detail));
aside.addEventListener("unreached", ({ detail }) => [complain(detail), (unreached = true)]);
aside.addEventListener("reached", () => unreached && [complain(null), (unreached = false)]);
aside.addEventListener("dismiss", () => keep({ following: null }));
aside.addEventListener("keydown", (event) => event.key === "Escape" && !event.defaultPrevented && close());

on("click", "#assistant [data-do]", guarded((button, event) => ACTIONS[button.dataset.do](button, event)));
on("submit", "#assistant form", guarded(async (form, event) => {
  event.preventDefault();
  if (form === part("form")) return ask(part("question").value.trim());
  await rename(form);
  await drawThread();
}));
on("click", "#assistant a[href]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (!mayLeave()) return event.preventDefault();
  if (!link.matches("[data-draft]")) return makeWayForPage();
  event.preventDefault();
  openDraft(link);
});

// The page changes under the panel as a step is focused or an editor is typed in.
let step = focusedStep();
for (const type of ["click", "keyup", "change", "redrawn"]) {
  document.addEventListener(type, (event) => {
    if (aside.hidden || !part("thread") || event.composedPath().includes(aside)) return;
    showContext();
    if (!step && focusedStep() && !state.conversation) guarded(drawThread)();
    step = focusedStep();
  });
}

addEventListener("pagehide", () => {
  if (part("thread") && !aside.hidden) keep({ scroll: part("thread").scrollTop, typing: document.activeElement === part("question") });
});
// A page that comes back from the browser's cache would show, and then store, what was true when it was left.
addEventListener("pageshow", async (event) => {
  if (!event.persisted || !part("thread")) return;
  recall();
  write(state.text);
  await guarded(drawThread)();
});

async function build() {
  try {
    await drawThread();
  } catch (error) {
    const again = element("button", { className: "button", onclick: () => enter({ focus: true }) }, "Try again");
    const leave = element("button", { className: "button quiet", onclick: close }, "Close");
    aside.replaceChildren(element("div", { className: "empty", role: "alert" }, element("p", {}, error.message), again, leave));
    return false;
  }
  if (state.scroll === null || lastExchange()?.dataset.status === "answering") showLastExchange();
  else part("thread").scrollTop = state.scroll;
  return true;
}

/** Called each time the panel is asked for. A question from a box on the page begins a conversation, unless one is on show. */
export async function enter({ wasClosed, question, quote, box, focus }) {
  if (question && wasClosed) keep({ conversation: null, autoApprove: false });
  if (question && !state.text && !part("thread")) keep({ text: question }); // kept, should the server not answer
  if (!part("thread")) {
    if (!(await build()) || !part("thread")) return;
  } else if (wasClosed) await guarded(drawThread)();
  const field = part("question");
  if (focus || state.typing) field.focus({ preventScroll: true });
  keep({ typing: false });
  if (quote) addQuote(quote);
  if (box?.value) takeOver(box);
  if (question) await guarded(ask)(question);
}

/** Carries on here with what was begun in a box on the page, key by key, so that its @ opens the list. */
function takeOver(box) {
  const [typed, at] = [box.value, box.value.lastIndexOf("@") + 1];
  const before = state.text && `${state.text} `;
  box.value = "";
  for (const text of [typed.slice(0, at), typed]) {
    write(before + text);
    part("question").dispatchEvent(new Event("input"));
  }
}
