// The conversation on show, and following an answer as it grows.
import { all } from "../events.js";
import { patch } from "./patching.js";
import { drawn } from "./server.js";
import { place } from "./snapshot.js";
import { aside, keep, part, state } from "./state.js";

const POLL_MS = { answering: 200, waiting: 2000 }; // one that waits may be decided in another tab
const RETRY_MS = 2000;
const NEAR_THE_END = 48; // pixels

let turn = 0; // only the latest request may draw
let timer;

export const lastExchange = () => part("thread")?.querySelector(".exchange:last-child");
export const conversation = () => JSON.parse(part("thread").dataset.conversation);
const announce = (type, detail) => aside.dispatchEvent(new CustomEvent(type, { detail }));

function patchInView(shown, fresh) {
  const thread = part("thread");
  const atTheEnd = thread.scrollHeight - thread.scrollTop - thread.clientHeight < NEAR_THE_END;
  const selecting = !getSelection().isCollapsed && thread.contains(getSelection().anchorNode);
  patch(shown, fresh);
  if (!atTheEnd || selecting) return;
  thread.scrollTop = thread.scrollHeight;
  // A long card is read from its start, not from its Approve button.
  const card = thread.querySelector(".proposal.undecided");
  if (card) thread.scrollTop += Math.min(0, card.getBoundingClientRect().top - thread.getBoundingClientRect().top - 8);
}

/** Draws the chosen conversation, or none if it is gone. */
export async function drawThread() {
  const mine = ++turn;
  const { path, query } = place();
  const wanted = { conversation: state.conversation, path: query.has("step") ? `${path}?step=-` : path };
  const body = await drawn("panel", wanted).catch((error) => {
    if (error.status !== 404 || !wanted.conversation) throw error;
    return error;
  });
  if (mine !== turn) return;
  if (body instanceof Error) {
    keep({ conversation: null, autoApprove: false });
    await drawThread();
    return announce("problem", body.message);
  }
  if (part("thread")) {
    patch(part("title"), body.querySelector("#ask-title"));
    patchInView(part("thread"), body.querySelector("#ask-thread"));
  } else {
    aside.replaceChildren(...body.childNodes);
    announce("built");
  }
  announce("conversation");
  settle();
}

export function showLastExchange() {
  const [thread, last] = [part("thread"), lastExchange()];
  if (last) thread.scrollTop += last.getBoundingClientRect().top - thread.getBoundingClientRect().top - 12;
  if (last?.dataset.status === "answering") thread.scrollTop = thread.scrollHeight;
}

export const writesMade = () => all("[data-written]", aside).map((card) => card.id);

function settle(wait = POLL_MS[lastExchange()?.dataset.status]) {
  clearTimeout(timer);
  if (wait) timer = setTimeout(poll, wait);
  announce("progress");
}

async function poll() {
  const [mine, shown] = [turn, lastExchange()];
  if (aside.hidden || !shown) return;
  if (document.hidden) return settle(RETRY_MS);
  try {
    const body = await drawn(`exchanges/${shown.dataset.exchange}`, { revision: shown.dataset.revision });
    if (mine !== turn) return;
    if (body) patchInView(shown, body.firstElementChild);
    announce("reached");
    settle();
  } catch (error) {
    if (mine !== turn) return;
    if (error.status === 404) return drawThread().catch((next) => announce("problem", next.message));
    announce("unreached", error.message);
    settle(RETRY_MS);
  }
}
