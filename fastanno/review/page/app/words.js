// Words: how many photos each has, how far its suggestions can be trusted, and renaming or merging it.

import { ask, button, counted, emptyView, fill, keywordView, make, number, onEnter, percent, quoted, toast } from "../shared/dom.js";
import { folded, matching } from "../shared/wordbox.js";
import { call } from "./server.js";

const MOST_ROWS = 500;
const COLUMNS = { word: "Word", photos: "Photos", rejected: "Rejected", precision: "Suggestions right", recall: "Of yours found" };

export class Words {
  #app;
  #rows = [];
  #order = "photos";
  #search = make("input", { type: "search", dir: "auto", placeholder: "Find a word", ariaLabel: "Find a word", oninput: () => this.#draw() });
  #count = make("span", { className: "faint" });
  #table = make("div");

  constructor(app) {
    this.#app = app;
    const note = make("p", { className: "faint" }, "The shares come from tagged photos that the model did not learn from. Answers to its own questions do not count.");
    this.element = make("div", { className: "words" }, make("div", { className: "filters" }, this.#search, this.#count), this.#table, note);
  }

  get place() {
    return { text: this.#search.value, order: this.#order };
  }

  async open({ text = "", order = "photos" }, isWanted) {
    [this.#search.value, this.#order] = [text, order];
    call("relearn");
    await this.#load();
    if (isWanted()) this.#search.focus();
  }

  onStatus(before) {
    if (this.#app.status.revision !== before.revision) this.#load();
  }

  async #load() {
    this.#rows = await call("words", { trust: true });
    this.#draw();
  }

  #draw() {
    const order = this.#order;
    const rows = matching(this.#rows, this.#search.value);
    if (!this.#search.value.trim()) rows.sort((a, b) => (order === "word" ? a.word.localeCompare(b.word) : (b[order] ?? -1) - (a[order] ?? -1)));
    this.#count.textContent = counted(rows.length, "word") + (rows.length > MOST_ROWS ? `, of which the first ${MOST_ROWS} are listed` : "");
    if (!rows.length) return fill(this.#table, emptyView("No words", "Name one under By word."));
    const heading = ([name, label]) =>
      make("th", { className: name, ariaSort: name === order ? (name === "word" ? "ascending" : "descending") : null }, make("button", { onclick: () => ((this.#order = name), this.#draw()) }, label));
    const head = make("thead", {}, make("tr", {}, Object.entries(COLUMNS).map(heading), make("th")));
    fill(this.#table, make("table", {}, head, make("tbody", {}, rows.slice(0, MOST_ROWS).map((row) => this.#row(row)))));
  }

  #row({ word, photos, rejected, precision, recall, remark }) {
    const { go } = this.#app;
    const share = (value) => [make("meter", { value }), percent(value)];
    const cell = (className, ...content) => make("td", { className }, ...content);
    return make(
      "tr",
      {},
      cell("", make("button", { className: "link", title: "Show its photos", onclick: () => go("find", { having: word }) }, keywordView(word))),
      cell("photos", number(photos)),
      cell("rejected", rejected ? number(rejected) : ""),
      cell("precision", precision == null ? make("span", { className: "faint" }, remark) : share(precision)),
      cell("recall", recall == null ? [] : share(recall)),
      cell("row-actions", button("Teach", () => go("word", { word })), button("Rename…", () => this.#rename(word))),
    );
  }

  async #rename(old) {
    const names = make("datalist", { id: "names" }, this.#rows.filter(({ word }) => word !== old).map(({ word }) => new Option(word)));
    const input = make("input", { type: "text", dir: "auto", value: old, ariaLabel: "New name", maxLength: 200 });
    const [confirm, effect] = [button("Rename", null, "primary"), make("p", { className: "faint" })];
    input.setAttribute("list", names.id);
    onEnter(input, () => confirm.click());
    input.oninput = () => {
      const other = this.#rows.find(({ word }) => word !== old && folded(word) === folded(input.value));
      confirm.textContent = other ? "Merge" : "Rename";
      confirm.disabled = !input.value.trim() || input.value.trim() === old;
      effect.textContent = other
        ? `${quoted(other.word)} is on ${counted(other.photos, "photo")} already. The two become one word, and that cannot be undone.`
        : "Its children and its rejections go with it. Give another word’s name to merge the two, or put | between the levels of a hierarchy.";
    };
    input.oninput();
    if (!(await ask(`Rename ${quoted(old)}`, [input, names, effect], confirm))) return;
    toast("Renaming…");
    await call("rename", { old, new: input.value });
    toast(`${quoted(old)} is now ${quoted(input.value.trim())}.`);
    await this.#load();
  }
}
