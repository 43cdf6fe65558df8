// A text box for a word, new or known, that completes it.

import { fill, keywordView, make, number } from "./dom.js";

const MOST_COMPLETIONS = 8;
let boxes = 0;

export const folded = (text) => text.normalize("NFC").replace(/\s+/g, " ").replace(/ ?\| ?/g, "|").trim().toLowerCase();

/** Those of `[{word, photos}]` that hold a text: itself, then words that start with it, the commonest first. */
export function matching(words, text) {
  const typed = folded(text);
  const closeness = (word) => {
    const leaf = word.split("|").at(-1);
    return word === typed ? 4 : leaf === typed ? 3 : leaf.startsWith(typed) ? 2 : Number(word.includes(typed));
  };
  return words
    .map((entry) => ({ ...entry, closeness: closeness(folded(entry.word)) }))
    .filter((entry) => entry.closeness)
    .sort((a, b) => b.closeness - a.closeness || b.photos - a.photos || a.word.localeCompare(b.word));
}

/** `words()` gives the known words; `choose(word)` is called on Enter or a click. */
export function wordBox(label, words, choose) {
  const id = `completions-${boxes++}`;
  const list = make("div", { id, className: "completions", role: "listbox", hidden: true });
  const input = make("input", { type: "text", role: "combobox", placeholder: label, ariaLabel: label });
  Object.assign(input, { autocomplete: "off", spellcheck: false, dir: "auto", maxLength: 200 });
  input.setAttribute("aria-controls", id);
  let options = [];
  let active = 0;

  function draw() {
    const option = ({ word, photos }, at) =>
      make(
        "div",
        { id: `${id}-${at}`, role: "option", ariaSelected: String(at === active), onclick: () => pick(word) },
        keywordView(word),
        make("span", { className: "count" }, photos === undefined ? "new word" : number(photos)),
      );
    fill(list, options.map(option)).hidden = !options.length;
    input.ariaExpanded = String(options.length > 0);
    input.setAttribute("aria-activedescendant", options.length ? `${id}-${active}` : "");
  }

  /** What was typed comes first, so that Enter never turns "sun" into "sunset". */
  function complete() {
    const typed = input.value.split("|").map((level) => level.trim()).filter(Boolean).join("|");
    options = typed ? matching(words(), typed).slice(0, MOST_COMPLETIONS) : [];
    if (typed && options[0]?.closeness !== 4) options.splice(options[0]?.closeness === 3 ? 1 : 0, 0, { word: typed });
    active = 0;
    draw();
  }

  function pick(word) {
    input.value = "";
    complete();
    choose(word);
  }

  input.oninput = input.onfocus = complete;
  input.onblur = () => (list.hidden = true);
  list.onmousedown = (event) => event.preventDefault(); // keeps the focus in the box
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: options.length - 1 }[event.key];
    if (event.isComposing || !options.length || (step === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    if (step === undefined) return pick(options[active].word);
    active = (active + step) % options.length;
    draw();
  };
  return Object.assign(make("div", { className: "wordbox" }, input, list), { input });
}
