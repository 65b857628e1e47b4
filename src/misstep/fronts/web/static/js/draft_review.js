// Verdict Review beside the editor. Re-scoring costs money, so no address starts it: only a click, here or in the assistant.
import { keep, state } from "./assistant/state.js";
import { on } from "./events.js";

if (state.rescore === location.href) {
  keep({ rescore: null });
  document.getElementById("rescore").click();
}

// Its Save button holds what was reviewed, which is no longer what the editor shows.
on("input", "#judge-form", () => document.getElementById("trial").classList.add("outdated"));
