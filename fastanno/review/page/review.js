// What the page shows, and what the mouse and the keyboard do to it.

const MOST_WORDS_LISTED = 200;

const byId = (id) => document.getElementById(id);
const cards = readCards(tables);
const decisions = new Decisions(document.body.dataset.digest);
const filter = { word: null, threshold: Number(document.body.dataset.threshold) };
let items = []; // the cards that pass the filter, each with the suggestions `shown` on it
let cursor = {}; // the `card` and the `suggestion` that keys act on

const grid = new Grid(byId("scroller"), byId("grid"), cardHeight, (item) =>
  cardView(item, decisions, cursor, (event, suggestion, verdict) => {
    event.stopPropagation();
    cursor = { card: item.card, suggestion };
    if (verdict) decisions.decide([suggestion], verdict, cursor);
    byId("scroller").focus({ preventScroll: true });
    refresh();
  }),
);

const isUndecided = (suggestion) => decisions.of(suggestion) === UNDECIDED;
/** A decision stays in view at any threshold, since it will be in the download. */
const isVisible = (suggestion) => suggestion.probability >= filter.threshold || !isUndecided(suggestion);
const undecidedShown = () => items.flatMap((item) => item.shown.filter(isUndecided));
const cursorIndex = () => items.findIndex((item) => item.card === cursor.card);

/** Every card in its own order, or those of one word: its likeliest first, then those that carry it. */
function filteredItems() {
  const { word } = filter;
  const wanted = (suggestion) => (word === null || suggestion.word === word) && isVisible(suggestion);
  const all = cards.map((card) => ({ card, shown: card.suggestions.filter(wanted) }));
  if (word === null) return all;
  const likelihood = (item) => item.shown[0]?.probability ?? -1;
  return all
    .filter(({ card, shown }) => shown.length || card.known.includes(word))
    .sort((a, b) => likelihood(b) - likelihood(a));
}

/** `[word, photos]` for the words that hold the text typed: an exact match, then the commonest first. */
function matchingWords() {
  const counts = new Map(filter.word === null ? [] : [[filter.word, 0]]);
  const count = (word) => counts.set(word, (counts.get(word) ?? 0) + 1);
  for (const card of cards) {
    card.known.forEach(count);
    for (const suggestion of card.suggestions) if (isVisible(suggestion)) count(suggestion.word);
  }
  const typed = byId("find").value.trim().toLowerCase();
  const exact = (word) => Number(word.toLowerCase() === typed);
  return [...counts]
    .filter(([word]) => word.toLowerCase().includes(typed))
    .sort(([a, many], [b, others]) => exact(b) - exact(a) || others - many || (a < b ? -1 : 1));
}

function showWords() {
  const words = matchingWords();
  const entry = (label, count, word) => wordView(label, count, word === filter.word, () => chooseWord(word));
  const more = words.length - MOST_WORDS_LISTED;
  byId("words").replaceChildren(
    entry("All photos", cards.length, null),
    ...words.slice(0, MOST_WORDS_LISTED).map(([word, count]) => entry(word, count, word)),
    more > 0 ? make("p", {}, `${counted(more, "more word")}: type to find one.`) : "",
  );
}

function showStatus() {
  const [yes, no] = [ACCEPTED, REJECTED].map((verdict) => decisions.having(verdict).length);
  const open = undecidedShown().length;
  byId("summary").textContent = [
    counted(items.length, "photo"),
    `${counted(open, "word")} to review`,
    `${yes.toLocaleString("en")} accepted`,
    `${no.toLocaleString("en")} rejected`,
  ].join(" · ");
  byId("threshold-value").textContent = percent(filter.threshold);
  byId("accept-shown").disabled = !open;
  byId("undo").disabled = !decisions.canUndo;
  byId("download").disabled = !(yes + no);
  byId("unsaved").hidden = decisions.saved;
  byId("nothing").hidden = items.length > 0;
}

/** Draw the grid and the details, with the cursor on something that is shown. */
function showPhotos() {
  const item = items[cursorIndex()] ?? items[0];
  const suggestion = item?.shown.includes(cursor.suggestion) ? cursor.suggestion : item?.shown[0];
  cursor = { card: item?.card, suggestion };
  grid.show(items);
  byId("details").replaceChildren(...(item ? detailsView(item, cursor) : []));
  byId("details").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  byId("spoken").textContent = suggestion
    ? `${lastParts(item.card.path, 1)}: ${suggestion.word}, ${percent(suggestion.probability)}`
    : "";
}

function refresh() {
  items = filteredItems();
  showStatus();
  showWords();
  showPhotos();
}

function revealCursor() {
  if (cursor.card) grid.reveal(cursorIndex());
  byId("grid").querySelector(".suggestion[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

function chooseWord(word) {
  filter.word = word;
  cursor = {};
  refresh();
  byId("scroller").scrollTop = 0;
  byId("scroller").focus();
}

function stepPhoto(step) {
  const item = items[cursorIndex() + step];
  if (item) cursor = { card: item.card };
}

/** Go to the next or the previous suggestion, on whichever photo it is. */
function stepWord(step) {
  for (let at = cursorIndex(); items[at]; at += step) {
    const { card, shown } = items[at];
    const suggestion =
      card === cursor.card ? shown[shown.indexOf(cursor.suggestion) + step] : shown.at(step > 0 ? 0 : -1);
    if (suggestion) {
      cursor = { card, suggestion };
      return;
    }
  }
}

/** Decide the current word, or the rest of the current photo's, and move on. */
function decideHere(verdict, wholePhoto) {
  if (!cursor.suggestion) return stepWord(1);
  const { shown } = items[cursorIndex()];
  const rest = verdict === UNDECIDED ? shown : shown.filter(isUndecided);
  decisions.decide(wholePhoto ? rest : [cursor.suggestion], verdict, cursor);
  if (wholePhoto) cursor = { card: cursor.card, suggestion: shown.at(-1) };
  stepWord(1);
}

function undo() {
  cursor = decisions.undo() ?? cursor;
}

function download() {
  const href = URL.createObjectURL(decisions.labelFile(cards));
  make("a", { href, download: "fastanno-decisions.jsonl" }).click();
  byId("next-step").hidden = false;
}

/** Do something, then show its outcome. */
function perform(action) {
  action();
  refresh();
  revealCursor();
}

const KEYS = new Map([
  ["arrowleft", () => stepPhoto(-1)],
  ["arrowright", () => stepPhoto(1)],
  ["arrowup", () => stepWord(-1)],
  ["arrowdown", () => stepWord(1)],
  ["a", (event) => decideHere(ACCEPTED, event.shiftKey)],
  ["r", (event) => decideHere(REJECTED, event.shiftKey)],
  ["c", (event) => decideHere(UNDECIDED, event.shiftKey)],
  ["u", undo],
  ["/", () => byId("find").select()],
  ["escape", () => filter.word !== null && chooseWord(null)],
]);

function onKey(event) {
  const key = event.key.toLowerCase();
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  const action = isShortcut ? key === "z" && !event.shiftKey && undo : KEYS.get(key);
  const isTaken = event.target === byId("find") || (event.target === byId("threshold") && key.startsWith("arrow"));
  if (!action || isTaken) return;
  event.preventDefault();
  perform(() => action(event));
}

function onFindKey({ key, isComposing }) {
  if (isComposing || (key !== "Enter" && key !== "Escape")) return;
  const word = key === "Enter" && byId("find").value.trim() ? matchingWords()[0]?.[0] : null;
  if (word === undefined) return;
  byId("find").value = "";
  chooseWord(word);
}

document.addEventListener("keydown", onKey);
byId("find").addEventListener("keydown", onFindKey);
byId("find").addEventListener("input", showWords);
byId("undo").addEventListener("click", () => perform(undo));
byId("download").addEventListener("click", download);
byId("accept-shown").addEventListener("click", () => {
  decisions.decide(undecidedShown(), ACCEPTED, cursor);
  refresh();
});
byId("threshold").addEventListener("input", (event) => {
  filter.threshold = event.target.valueAsNumber;
  refresh();
});
window.addEventListener("storage", () => {
  decisions.load(); // another tab has this page open too
  refresh();
});

byId("threshold").value = filter.threshold;
byId("scroller").focus();
refresh();
