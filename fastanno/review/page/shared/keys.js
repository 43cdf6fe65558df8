// The keyboard, on any layout, and the buttons that go with undo and redo.

import { ask, iconButton, make } from "./dom.js";

const HELP = [
  ["← →", "Previous or next photo"],
  ["↑ ↓", "Previous or next word, or row"],
  ["A", "Accept the word; with Shift, all the photo’s undecided words"],
  ["R", "Reject it"],
  ["C", "Clear the decision"],
  ["V", "View the photo large"],
  ["X", "Select the photo; with Shift, all from the last selected"],
  ["T", "Tag the photo, or those selected"],
  ["U", "Undo; with Shift, redo"],
  ["/", "Go to the text box"],
  ["Esc", "Close, or select none"],
];

/** A key's name in lower case. On a layout without Latin letters, that of the key in the same position. */
function keyName({ key, code }) {
  if (/^([a-z/?]|[a-z]\w+)$/i.test(key) && key !== "Dead") return key.toLowerCase();
  if (code.startsWith("Key")) return code.slice(3).toLowerCase();
  return code === "Slash" ? "/" : key;
}

function showKeys() {
  const row = ([keys, meaning]) => [
    make("dt", {}, keys.split(" ").map((key) => make("kbd", {}, key))),
    make("dd", {}, meaning),
  ];
  ask("Keys", make("dl", { className: "keys-help" }, HELP.flatMap(row)));
}

/** `handle(name, event)` returns whether it used a key. Returns the buttons for the top bar. */
export function listenToKeys(steps, handle) {
  function act(name, event) {
    const { target, shiftKey } = event;
    if (event.defaultPrevented || event.isComposing || event.altKey || document.querySelector(".question")) return false;
    if (target.matches("input:not([type=range], [type=checkbox]), select")) {
      if (name === "escape") (target.closest("dialog") ?? document.querySelector(".board") ?? document.body).focus({ preventScroll: true });
      return name === "escape";
    }
    if (target.matches("input") && /^(arrow|home|end|page)/.test(name)) return false;
    if (target.matches("button, a, input") && (name === "enter" || name === " ")) return false;
    const isCommand = event.ctrlKey || event.metaKey;
    if (name === (isCommand ? "z" : "u")) return shiftKey ? steps.redo() : steps.undo();
    if (isCommand) return name === "y" ? steps.redo() : name === "a" && handle("select-all", event);
    if (name === "?") return showKeys() ?? true;
    if (name === "/" && !document.querySelector("dialog[open]")) return document.querySelector("main input[type=text], main input[type=search]")?.select() ?? true;
    return handle(name, event);
  }
  document.addEventListener("keydown", (event) => act(keyName(event), event) && event.preventDefault());

  const undo = iconButton("undo", "Undo", () => steps.undo());
  const redo = iconButton("redo", "Redo", () => steps.redo());
  const update = () => ([undo.disabled, redo.disabled] = [!steps.done.length, !steps.undone.length]);
  steps.addEventListener("change", update);
  update();
  return [undo, redo, iconButton("keys", "Keys", showKeys)];
}
