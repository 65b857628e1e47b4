// The question that is being written, with its quotes, pins, mode and permissions.
import { drawChips } from "./chips.js";
import { offerMentions } from "./mentions.js";
import { call } from "./server.js";
import { cut, snapshot } from "./snapshot.js";
import { aside, keep, part, state } from "./state.js";
import { conversation, drawThread } from "./thread.js";

const QUOTE_CHARACTERS = 5000;
const MOST_QUOTES = 10;

const same = (one, other) => one.kind === other.kind && one.url === other.url;
const asMention = ({ kind, id, agent }) => ({ kind, id, agent });

export function complain(message, box = part("problem")) {
  box.hidden = !message;
  box.querySelector("[data-words]").textContent = message ?? "";
}

/** The same action, with a failure shown above the question. */
export const guarded = (act) => async (...given) => {
  complain(null);
  try {
    await act(...given);
  } catch (error) {
    complain(error.message);
  }
};

async function edit(changes) {
  if (!state.conversation) return;
  await call("PATCH", `conversations/${state.conversation}`, changes).finally(drawThread);
}

export function showContext() {
  const pinned = conversation()?.pins ?? [];
  const take = (changes) => {
    keep(changes);
    showContext();
    part("question").focus();
  };
  drawChips({
    pins: [...pinned, ...state.mentions.filter((one) => !pinned.some((pin) => same(pin, one)))],
    quotes: state.quotes,
    unquote: (quote) => take({ quotes: state.quotes.filter((one) => one !== quote) }),
    unpin: guarded((pin) => {
      take({ mentions: state.mentions.filter((one) => !same(one, pin)) });
      return edit({ unpin: [asMention(pin)] });
    }),
  });
}

export function showSettings() {
  if (conversation()) keep({ mode: conversation().mode, autoApprove: conversation().auto_approve });
  if (part("mode")) part("mode").value = state.mode;
  if (part("permissions")) part("permissions").value = state.autoApprove;
}

export function write(text) {
  part("question").value = text;
  keep({ text });
}

export function addQuote(text) {
  if (state.quotes.length >= MOST_QUOTES) return complain(`A question holds ${MOST_QUOTES} quotes. Remove one first.`);
  if (text.length > QUOTE_CHARACTERS) complain(`Only the first ${QUOTE_CHARACTERS.toLocaleString("en")} characters are quoted.`);
  keep({ quotes: [...new Set([...state.quotes, cut(text, QUOTE_CHARACTERS)])] });
  showContext();
}

/** Sends a question with all that is attached. If it is refused, nothing is taken away. */
export async function post(question) {
  const { quotes, mentions } = state;
  const asked = await call("POST", "exchanges", {
    question,
    quotes,
    mentions: mentions.map(asMention),
    conversation_id: state.conversation,
    agent: aside.dataset.agent,
    page: snapshot(),
    mode: state.mode,
    auto_approve: state.autoApprove,
  });
  keep({
    conversation: asked.conversation_id,
    following: asked.id,
    quotes: state.quotes.filter((one) => !quotes.includes(one)),
    mentions: state.mentions.filter((one) => !mentions.includes(one)),
  });
}

export function setUpComposer() {
  const field = part("question");
  field.value = state.text;
  offerMentions(field, (thing) => {
    keep({ text: field.value, mentions: [...state.mentions.filter((one) => !same(one, thing)), thing] });
    showContext();
  });
  field.addEventListener("input", () => keep({ text: field.value }));
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.defaultPrevented) return;
    event.preventDefault();
    field.form.requestSubmit();
  });
  part("mode")?.addEventListener("change", guarded(({ target }) => {
    keep({ mode: target.value });
    return edit({ mode: state.mode });
  }));
  part("permissions")?.addEventListener("change", guarded(({ target }) => {
    keep({ autoApprove: target.value === "true" });
    return edit({ auto_approve: state.autoApprove });
  }));
}
