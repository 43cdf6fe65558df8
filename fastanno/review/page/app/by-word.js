// By word: name a word, answer screens of the photos that teach most, and apply it to the rest.

import { Board } from "../shared/board.js";
import { ACCEPTED, CLEARED, OPEN, REJECTED, pictureView, stateOf } from "../shared/cards.js";
import { button, counted, emptyView, fill, keywordView, make, number, quoted } from "../shared/dom.js";
import { clearView } from "../shared/grid.js";
import { wordBox } from "../shared/wordbox.js";
import { CHECK_MORE, USUAL_LEVEL, applyToRest, sureness } from "./apply.js";
import { offerSemantic } from "./notices.js";
import { call } from "./server.js";

const WORDS_OFFERED = 16;
const MOST_SKIPPED = 600;
const PHOTOS_ON_START = 18;

export class ByWord {
  element = make("div");
  board = null; // none on the starting page
  #app;
  #tiles;
  #word = null;
  #photos = []; // on this screen
  #skipped = [];
  #isTurning = false;
  #outlook = null;
  #asked = 0;
  #asking = null;
  #start;
  #lesson;
  #another;
  #heading = make("h1");
  #hint = make("p", { className: "faint" });
  #side = make("div", { className: "outlook" });
  #nothing = make("div");
  #next = button("", () => this.#turn(REJECTED), "primary");
  #allYes = button("The rest are yes", () => this.#turn(ACCEPTED));
  #skip = button("Skip the rest", () => this.#turn(null));
  #known = make("div", { className: "chips" });
  #mosaic = make("div", { className: "mosaic" });

  constructor(app) {
    this.#app = app;
    this.#tiles = new Board(app, {
      shownOn: (card) => card.suggestions,
      columnsFor: (width) => (width > 2.4 * innerHeight && width > 1100 ? 6 : width > 720 ? 4 : width > 520 ? 3 : 2),
      onPicture: (card) => this.#tiles.decide(this.#word, stateOf(card, this.#word) === ACCEPTED ? CLEARED : ACCEPTED),
    });
    this.#tiles.element.classList.add("tiles");
    const choose = (word) => app.go("word", { word });
    this.box = wordBox("A word, new or known", app.words, choose);
    const invitation = make("p", { className: "faint" }, "Answer a few screens, and it is on every photo that should have it.");
    this.#start = make("div", { className: "start" }, make("h1", {}, "Name a word"), invitation, this.box, this.#known, this.#mosaic);
    this.#another = wordBox("Another word", app.words, choose);
    const head = make("div", { className: "lesson-head" }, make("div", {}, this.#heading, this.#hint), this.#another);
    const turns = make("div", { className: "turns" }, this.#skip, this.#allYes, this.#next);
    this.#lesson = make("div", { className: "lesson" }, make("div", {}, head, this.#tiles.element, this.#nothing), make("aside", {}, turns, this.#side));
  }

  get place() {
    return this.#word ? { ...this.#tiles.place, taught: this.#word, photos: this.#photos, skipped: this.#skipped } : {};
  }

  /** `word` starts afresh; `taught` and `photos` return to an earlier screen. */
  async open(place, isWanted) {
    const word = place.taught ?? place.word;
    if (!word) return this.#showStart(isWanted);
    if (word !== this.#word) this.#skipped = place.skipped ?? [];
    const screen = place.taught ? { word, photos: place.photos } : await call("screen", { word, skipped: this.#skipped, checks: Boolean(place.checks) });
    if (!isWanted()) return;
    [this.#word, this.#photos, this.board] = [screen.word, screen.photos, this.#tiles];
    if (!this.#lesson.isConnected) fill(this.element, this.#lesson);
    const suggested = ({ probability, check, ...card }) => ({ ...card, suggestions: [{ word: screen.word, note: check ? "random check" : "" }] });
    fill(this.#heading, "Which show ", make("b", {}, keywordView(screen.word)), "?");
    fill(this.#nothing, !screen.photos.length && emptyView("Nothing left to ask", "Each photo has an answer for this word, or was skipped."));
    this.#tiles.show(this.#app.deck.deal(screen.photos.map(suggested)), place.taught ? place : {});
    this.#photos = screen.photos.map(({ id, check }) => ({ id, check }));
    // The rest of a word that is being typed must not become keys that answer photos.
    if (document.activeElement !== this.#another.input || !this.#another.input.value) this.#tiles.focus();
    if (screen.outlook) this.#showOutlook(screen.outlook);
    else await this.onChange();
  }

  onKey(name, event) {
    if (!this.board || this.board.viewer.isOpen) return false;
    const action = { enter: () => this.#turn(REJECTED), s: () => this.#turn(null) }[name];
    if (!action || event.repeat) return Boolean(action);
    const last = this.board.element.getBoundingClientRect().bottom - clearView().bottom;
    if (last > 120 && name === "enter") scrollBy({ top: Math.min(last, innerHeight * 0.8) }); // none is refused unseen
    else action();
    return true;
  }

  /** Each answer changes the outlook at once; the photos change only with the screen. */
  async onChange() {
    if (!this.board || this.#isTurning) return;
    const asked = ++this.#asked;
    this.#showTurns();
    await this.#asking; // one at a time, or quick answers would queue up before the next screen
    if (asked !== this.#asked || !this.board) return;
    const reply = call("outlook", { word: this.#word, without: this.#unsettled() });
    this.#asking = reply.catch(() => {});
    const outlook = await reply;
    if (asked === this.#asked) this.#showOutlook(outlook);
  }

  onStatus(before) {
    const { status } = this.#app;
    if (status.revision === before.revision) return;
    if (!this.board) this.#showStart(() => true, status.photos !== before.photos);
    else if (!this.#photos.length && status.state !== before.state) this.#app.go("word", { word: this.#word });
    else this.onChange();
  }

  async #showStart(isWanted, withPhotos = true) {
    [this.#word, this.board] = [null, null];
    const chip = ({ word, photos }) =>
      make("button", { className: "chip", onclick: () => this.#app.go("word", { word }) }, keywordView(word), photos > 0 && make("span", { className: "count" }, number(photos)));
    fill(this.#known, this.#app.words().slice(0, WORDS_OFFERED).map(chip));
    if (!this.#start.isConnected) fill(this.element, this.#start);
    if (!this.element.contains(document.activeElement) && !document.querySelector("dialog[open]")) this.box.input.focus({ preventScroll: true });
    if (!withPhotos) return;
    const photos = await call("sample", { count: PHOTOS_ON_START });
    const tile = (id) => make("button", { tabIndex: -1, title: "Find similar photos", onclick: () => this.#app.similar({ id }) }, pictureView(this.#app.thumbnail(id)));
    if (isWanted()) fill(this.#mosaic, photos.map(tile));
  }

  #open() {
    return this.#tiles.cards.filter((card) => card.path && stateOf(card, this.#word) === OPEN).map((card) => card.id);
  }

  /** The skipped photos, and those of a screen that is half answered: so far it has had only its yeses. */
  #unsettled() {
    const open = this.#open().length;
    return [...this.#skipped, ...(open && open < this.#photos.length ? this.#photos.map(({ id }) => id) : [])];
  }

  /** Give the unanswered photos a verdict, or none, and go on to the next screen. */
  async #turn(verdict) {
    if (this.#isTurning) return;
    this.#isTurning = true;
    this.#asked++;
    const [word, open] = [this.#word, this.#open()];
    const unseen = this.#tiles.cards.filter((card) => !this.#tiles.hasShown(card)).map((card) => card.id);
    const photos = verdict ? open.filter((id) => !unseen.includes(id)) : [];
    this.#skipped = [...this.#skipped, ...open.filter((id) => !photos.includes(id))].slice(-MOST_SKIPPED);
    if (await this.#app.steps.decide([{ word, verdict, photos }])) await this.#app.go("word", { word });
    this.#isTurning = false;
  }

  #showTurns() {
    const open = this.#open().length;
    const rest = open === this.#photos.length ? "None of these" : `The other ${open === 1 ? "one is" : `${open} are`} no`;
    fill(this.#next, open ? `${rest}: next` : "Next", make("kbd", {}, "Enter"));
    this.#allYes.textContent = open === this.#photos.length ? "All of these" : "The rest are yes";
    this.#skip.textContent = open === this.#photos.length ? "Skip these" : "Skip the rest";
    this.#allYes.disabled = this.#skip.disabled = !open;
    this.#next.parentElement.hidden = !this.#photos.length;
  }

  #showOutlook(outlook) {
    this.#showTurns();
    const isSame = JSON.stringify(outlook) === JSON.stringify(this.#outlook);
    this.#outlook = outlook;
    if (isSame) return;
    const { word, yes, no, having, levels, grounded, settled } = outlook;
    const level = levels[USUAL_LEVEL];
    const figure = (value, label, className = "") => make("div", { className: `figure ${className}` }, make("b", {}, number(value)), label);
    const apply = button(level.photos ? `Apply to ${counted(level.photos, "photo")}…` : "Apply…", async () => {
      const outcome = await applyToRest(this.#app, word, this.#unsettled());
      if (outcome) await this.#app.go("word", { word, checks: outcome === CHECK_MORE });
      else this.#tiles.focus();
    });
    apply.disabled = !levels[0].photos;
    const first = [
      make("p", {}, `It has no example of ${quoted(word)} yet, so these are a varied sample. One is enough to start: go on until you see one, or tag one under Find.`),
      this.#app.status.offer && button("Add semantic, which needs none…", () => offerSemantic(this.#app)),
    ];
    const rest = [figure(level.photos, `more ${level.photos === 1 ? "photo" : "photos"} it would now tag`, "large"), level.photos > 0 && sureness(level), apply];
    const show = make("button", { className: "link", onclick: () => this.#app.go("find", { having: word }) }, `Show the ${counted(having, "photo")} with this word`);
    this.#hint.textContent = settled ? "Few photos are still in doubt, so more answers will change little." : "Click each photo that does. Every answer is saved at once.";
    fill(
      this.#side,
      make("section", {}, grounded ? rest : first),
      make("section", {}, make("h3", {}, "Your answers"), make("div", { className: "figures" }, figure(yes, "yes"), figure(no, "no")), having > 0 && show),
    );
  }
}
