// What follows a person from page to page. Each tab has its own.
export const aside = document.getElementById("assistant");
export const root = document.documentElement.dataset.root;
export const part = (name) => document.getElementById(`ask-${name}`);

const KEY = `misstep assistant ${root} ${aside.dataset.owner}`;
const FRESH = {
  conversation: null,
  text: "",
  quotes: [],
  mentions: [], // those that no question has pinned yet
  mode: "deep_research",
  autoApprove: false,
  following: null, // the exchange that the person is waiting for
  rescore: null, // the draft whose Verdict Review is to start once its page is there
  scroll: null,
  typing: false,
};

export const state = {};

export function recall() {
  Object.assign(state, FRESH, JSON.parse(sessionStorage.getItem(KEY)));
}

export function keep(changes) {
  sessionStorage.setItem(KEY, JSON.stringify(Object.assign(state, changes)));
}

recall();
