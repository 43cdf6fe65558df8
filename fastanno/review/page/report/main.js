// The written page: its own photos and thumbnails, a list of words and a slider to filter them, and the download.

import { Board } from "../shared/board.js";
import { ACCEPTED, OPEN, OWN, stateOf } from "../shared/cards.js";
import { Memory, ask, button, counted, emptyView, fill, keywordView, make, number, onEnter, percent } from "../shared/dom.js";
import { Steps } from "../shared/history.js";
import { listenToKeys } from "../shared/keys.js";
import { matching } from "../shared/wordbox.js";
import { PageLedger } from "./ledger.js";

const MOST_WORDS_LISTED = 200;
const byId = (id) => document.getElementById(id);
const tables = JSON.parse(byId("data").textContent);
const thumbnailBlocks = document.querySelectorAll("script.thumbnails");

const allCards = tables.cards.map(([photo, picture, keywords, accepted, rejected, caption, rows], id) => {
  const suggestions = rows.map(([word, probability, support, note]) => ({ word, probability, support, note }));
  return { id, photo, picture, path: tables.paths[photo], keywords, accepted, rejected, caption, suggestions };
});
const ledger = new PageLedger(allCards, tables.digest);
const filter = { word: null, threshold: tables.threshold };
const placeMemory = new Memory("localStorage", `place ${location.pathname}`);
const here = () => ({ digest: tables.digest, filter: { ...filter }, ...board.place });
const steps = new Steps(ledger, new Memory("sessionStorage", `steps ${location.pathname} ${tables.digest}`), {
  here,
  go: (place) => (showPlace(place), board.reveal()),
});

/** A card's id, or minus one minus the number of a photo that is only evidence. */
function thumbnail(id) {
  const photo = id < 0 ? -1 - id : allCards[id].photo;
  const jpeg = thumbnailBlocks[Math.floor(photo / tables.block)].textContent.split(",")[photo % tables.block];
  return jpeg && `data:image/jpeg;base64,${jpeg}`;
}

function explain(card) {
  const photo = (at) => ({ id: -1 - at, path: tables.paths[at] });
  card.evidence = card.suggestions.map(({ word, support }) => ({ word, photos: support.map(photo) }));
}

/** A decision stays in view at any threshold, since it will be in the download. */
const passes = (card, { word, probability }) => probability >= filter.threshold || stateOf(card, word) !== OPEN;
const shownOn = (card) => card.suggestions.filter((one) => (filter.word ?? one.word) === one.word && passes(card, one));

/** `[{word, photos}]` for the keywords, and the suggestions that pass the slider. */
function pageWords() {
  const counts = new Map(filter.word === null ? [] : [[filter.word, 0]]);
  const count = (word) => counts.set(word, (counts.get(word) ?? 0) + 1);
  for (const card of allCards) {
    card.keywords.forEach(count);
    for (const one of card.suggestions) if (passes(card, one) && !card.keywords.includes(one.word)) count(one.word);
  }
  return [...counts].map(([word, photos]) => ({ word, photos }));
}

const original = (card) => tables.addresses[card.id];
const board = new Board({ steps, words: pageWords, thumbnail, original, explain, load() {} }, { shownOn });

/** Every card in its own order, or those of one word: its likeliest first, then those that have it. */
function filteredCards() {
  if (filter.word === null) return allCards;
  const likelihood = (card) => shownOn(card)[0]?.probability ?? (card.keywords.includes(filter.word) ? -1 : -2);
  const scored = allCards.map((card) => [card, likelihood(card)]).filter(([, score]) => score > -2);
  return scored.sort((a, b) => b[1] - a[1]).map(([card]) => card);
}

/** `{word, verdict, photos}` that would accept each undecided word shown. A keyword in doubt is not among them. */
function undecidedShown() {
  const changes = new Map();
  for (const card of board.cards) {
    for (const { word } of shownOn(card).filter((one) => stateOf(card, one.word) === OPEN)) {
      if (!changes.has(word)) changes.set(word, { word, verdict: ACCEPTED, photos: [] });
      changes.get(word).photos.push(card.id);
    }
  }
  return [...changes.values()];
}

const sizeOf = (changes) => changes.reduce((sum, { photos }) => sum + photos.length, 0);

async function acceptShown() {
  const changes = undecidedShown();
  const photos = new Set(changes.flatMap((change) => change.photos)).size;
  const scope = `Those are the undecided words at ${percent(filter.threshold)} or more, also on photos that are scrolled out of view.`;
  const question = `Accept ${counted(sizeOf(changes), "word")} on ${counted(photos, "photo")}?`;
  if (await ask(question, `${scope} You can undo it.`, "Accept")) steps.decide(changes, true);
  board.focus();
}

function download() {
  make("a", { href: URL.createObjectURL(ledger.download()), download: "fastanno-decisions.jsonl" }).click();
  byId("next-step").hidden = false;
  showCounts();
}

/** Make a button of the list show a word. Reusing the buttons is quicker than making them anew. */
function showWord(entry, { word, photos }) {
  if (entry.word !== word) fill(entry, keywordView(word ?? "All photos"), entry.lastChild);
  entry.lastChild.firstChild.data = number(photos);
  Object.assign(entry, { word, ariaPressed: String(word === filter.word), tabIndex: -1, onclick: () => chooseWord(word) });
}

/** The list is one stop for Tab, and the arrows move within it. */
function showWords() {
  const [list, words] = [byId("words"), matching(pageWords(), byId("find").value)];
  const listed = [{ word: null, photos: allCards.length }, ...words.slice(0, MOST_WORDS_LISTED)];
  for (const spare of [...list.children].slice(listed.length)) spare.remove();
  const newEntry = () => list.appendChild(make("button", {}, make("span", { className: "count" }, "0")));
  listed.forEach((one, at) => showWord(list.children[at] ?? newEntry(), one));
  const more = words.length - MOST_WORDS_LISTED;
  if (more > 0) list.append(make("p", { className: "count" }, `${counted(more, "more word")}: type to find one.`));
  (list.querySelector("[aria-pressed=true]") ?? list.firstChild).tabIndex = 0;
}

function showCounts() {
  const { accepted, rejected, cleared, unsent } = ledger.counts;
  let [open, doubted] = [0, 0];
  for (const card of board.cards) {
    for (const { word } of shownOn(card)) {
      const state = stateOf(card, word);
      open += state === OPEN;
      doubted += state === OWN;
    }
  }
  const parts = [counted(board.cards.length, "photo"), `${counted(open + doubted, "word")} to review`];
  byId("summary").textContent = [...parts, `${number(accepted)} accepted`, `${number(rejected)} rejected`].join(" · ");
  byId("threshold").value = filter.threshold;
  byId("threshold-value").textContent = percent(filter.threshold);
  byId("accept-shown").disabled = !open;
  downloadButton.disabled = !(accepted + rejected + cleared);
  downloadButton.classList.toggle("primary", unsent > 0);
  byId("unsaved").hidden = ledger.isSaved;
}

function refresh() {
  showCounts();
  showWords();
  board.redraw();
}

function showPlace(place) {
  Object.assign(filter, place.filter);
  board.show(filteredCards(), place);
  byId("nothing").hidden = board.cards.length > 0;
  showCounts();
  showWords();
}

function chooseWord(word) {
  byId("find").value = "";
  showPlace({ filter: { word } });
  board.focus();
}

const downloadButton = button("Download decisions", download);
const onKey = (name, event) => board.onKey(name, event) || (name === "escape" && !board.viewer.isOpen && filter.word !== null && !chooseWord(null));
fill(byId("actions"), listenToKeys(steps, onKey), downloadButton);
fill(byId("nothing"), emptyView("No photos to show"));
byId("photos").append(board.element);
byId("accept-shown").onclick = acceptShown;
byId("threshold").oninput = ({ target }) => showPlace({ ...board.place, filter: { threshold: target.valueAsNumber } });
byId("find").oninput = showWords;
onEnter(byId("find"), () => {
  const typed = byId("find").value.trim();
  const word = typed ? matching(pageWords(), typed)[0]?.word : null;
  if (word !== undefined) chooseWord(word);
});
byId("words").onkeydown = (event) => {
  if (!event.key.startsWith("Arrow")) return;
  event.preventDefault();
  event.target[/Down|Right/.test(event.key) ? "nextSibling" : "previousSibling"]?.focus();
};
steps.addEventListener("change", refresh);
addEventListener("storage", ({ key }) => key?.startsWith("fastanno decisions") && (ledger.load(), refresh())); // another tab
addEventListener("pagehide", () => placeMemory.write(here()));
document.addEventListener("visibilitychange", () => placeMemory.write(here()));

history.scrollRestoration = "manual";
const lastPlace = placeMemory.read();
showPlace(lastPlace?.digest === tables.digest ? lastPlace : {});
board.focus();
