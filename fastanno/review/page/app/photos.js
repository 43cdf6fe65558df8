// By photo, and Find: the same photos and filters, the one with suggestions and the other with a query.

import { Board } from "../shared/board.js";
import { OPEN, pictureView, stateOf } from "../shared/cards.js";
import { button, counted, emptyView, fill, iconButton, keywordView, make, number, onEnter } from "../shared/dom.js";
import { call } from "./server.js";

const FILTERS = ["query", "like", "having", "folder", "after", "before", "untagged", "start", "best"];

export class Photos {
  #app;
  #suggests;
  #filters = {};
  #inputs;
  #chip = make("span");
  #count = make("span", { className: "faint total", role: "status" });
  #nothing = make("div");
  #advice = make("p", { className: "faint advice" });
  #pages = make("div", { className: "pages" });
  #folders = [];
  #name;

  constructor(app, name) {
    [this.#app, this.#name, this.#suggests] = [app, name, name === "photo"];
    const shownOn = (card) => (this.#suggests ? (card.suggestions ?? []) : []);
    this.board = new Board(app, this.#suggests ? { shownOn } : { shownOn, columnsFor: (width) => Math.max(2, Math.floor(width / 210)) });
    const onchange = () => this.#submit();
    this.#inputs = {
      query: make("input", { type: "search", dir: "auto", ariaLabel: "Find", autocomplete: "off", maxLength: 500 }),
      folder: make("select", { ariaLabel: "Folder", onchange, hidden: true }),
      after: make("input", { type: "date", onchange }),
      before: make("input", { type: "date", onchange }),
      untagged: make("input", { type: "checkbox", onchange }),
    };
    const { query, folder, after, before, untagged } = this.#inputs;
    const find = () => this.#submit({ like: null, having: null }, true);
    onEnter(query, find);
    const bar = make(
      "div",
      { className: "filters" },
      !this.#suggests && make("div", { className: "query" }, query, button("Find", find, "primary")),
      this.#chip,
      folder,
      make("label", {}, "From", after),
      make("label", {}, "to", before),
      make("label", {}, untagged, "Untagged only"),
      this.#count,
      button("Select all", () => this.board.chosen.all()),
    );
    this.element = make("div", {}, bar, this.#advice, this.board.element, this.#pages, this.#nothing);
  }

  get place() {
    return { ...this.board.place, ...this.#filters, isChosen: true };
  }

  async open(place, isWanted) {
    const { deck, status } = this.#app;
    if (this.#suggests && !place.isChosen) place = { untagged: status.untagged > 0 && status.untagged < status.photos };
    this.#filters = Object.fromEntries(FILTERS.filter((name) => place[name]).map((name) => [name, place[name]]));
    this.#inputs.query.placeholder = status.phrases ? "Words or a phrase: a dog on a beach" : "Keywords: tiger water -snow";
    const starter = status.phrases ? " Or add 400 everyday words: fastanno index --starter-words" : "";
    fill(this.#advice, `There are no words to suggest yet. Name one under By word.${starter}`).hidden = !this.#suggests || status.has_words;
    if (this.#suggests) call("relearn");
    const isTyping = this.element.contains(document.activeElement) && !place.toPhotos;
    const isBlank = !this.#suggests && !Object.keys(this.#filters).length;
    this.#showFilters();
    if (isBlank && !isTyping) this.#inputs.query.focus({ preventScroll: true }); // at once, so that no key is lost
    const { photos, error, ...extent } = await call("find", this.#filters).catch((error) => ({ photos: [], error }));
    if (!isWanted()) return;
    call("folders").then((folders) => this.#showFolders(folders));
    const isGone = place.id && !photos.includes(place.id); // such as one whose removed word is being looked at
    this.board.show(deck.deal((isGone ? [place.id, ...photos] : photos).map((id) => ({ id })), this.#suggests), place);
    this.#showExtent(photos.length, extent);
    const why = error?.message ?? (status.work ? "They appear here as they are indexed." : "None matches all of this.");
    fill(this.#nothing, !photos.length && emptyView("No photos", why));
    if (!isTyping && !isBlank && (place.toPhotos || !this.element.contains(document.activeElement))) this.board.focus();
  }

  /** A long list comes in pages, and a ranking can be made longer. */
  #showExtent(listed, { ranked, more, start, page, total = 0 }) {
    const photos = counted(total, "photo");
    this.#count.textContent = listed < total ? `${number(start + 1)} to ${number(start + listed)} of ${photos}` : ranked ? `The best ${photos}` : photos;
    const turn = (label, to) => button(label, () => this.#submit({ start: to, best: this.#filters.best }, true));
    const longer = () => this.#app.go(this.#name, { ...this.place, best: more, toPhotos: true });
    const left = total - start - listed;
    fill(
      this.#pages,
      start > 0 && turn(`The previous ${number(page)}`, start - page),
      left > 0 ? turn(`The next ${number(Math.min(left, page))}`, start + page) : more > 0 && button("Show more", longer),
    );
  }

  /** New photos are added only while that moves nothing under the person's hands. A new model renews undecided cards. */
  onStatus(before) {
    const { status, deck } = this.#app;
    const isIdle = !scrollY && !this.board.chosen.ids.size && !this.board.viewer.isOpen && !this.board.cursor.index;
    if (status.photos !== before.photos && isIdle) return this.#app.go(this.#name, { ...this.#filters, isChosen: before.photos > 0 });
    if (status.state === before.state || !this.#suggests) return;
    const view = [...this.board.element.querySelectorAll(".card")].length;
    const first = this.board.cards.findIndex((card) => card.id === this.board.place.top);
    this.board.cards.forEach((card, at) => {
      const isInUse = Math.abs(at - first) <= view && card.suggestions?.length;
      if (!isInUse && card.suggestions?.every(({ word }) => stateOf(card, word) === OPEN)) card.suggestions = undefined;
    });
    deck.expire();
  }

  #submit(changes = {}, toPhotos = false) {
    const { query, folder, after, before, untagged } = this.#inputs;
    const typed = { query: query.value.trim(), folder: folder.hidden ? this.#filters.folder : folder.value, after: after.value, before: before.value, untagged: untagged.checked };
    this.#app.go(this.#name, { ...this.#filters, start: 0, best: 0, ...typed, ...changes, toPhotos, isChosen: true });
  }

  #showFolders(folders) {
    if (JSON.stringify(folders) === JSON.stringify(this.#folders)) return;
    this.#folders = folders;
    const option = ({ path, name, depth, photos }) => new Option(`${"\u2003".repeat(depth)}${name} (${number(photos)})`, path);
    fill(this.#inputs.folder, new Option("All folders", ""), folders.map(option)).hidden = !folders.length;
    this.#inputs.folder.value = this.#filters.folder ?? "";
  }

  #showFilters() {
    const { query, like, having, folder, after, before, untagged } = this.#filters;
    for (const [name, value = ""] of Object.entries({ query, folder, after, before })) {
      if (this.#inputs[name].value !== value) this.#inputs[name].value = value;
    }
    for (const date of [this.#inputs.after, this.#inputs.before]) date.parentElement.hidden = !this.#app.status.dated;
    this.#inputs.untagged.checked = Boolean(untagged);
    const remove = iconButton("no", "Remove this filter", () => this.#submit({ like: null, having: null }));
    const label = like ? ["Like", pictureView(this.#app.thumbnail(like))] : ["With", keywordView(having ?? "")];
    Object.assign(fill(this.#chip, label, remove), { className: "filter-chip", hidden: !like && !having });
  }
}
