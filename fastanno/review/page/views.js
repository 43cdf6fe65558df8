// Elements for cards, words and details. People's text only ever enters as text nodes or properties.

const tables = JSON.parse(document.getElementById("data").textContent);
const thumbnailBlocks = document.querySelectorAll("script.thumbnails");
const BLOCK = Number(document.body.dataset.block);

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const percent = (probability) => `${Math.round(probability * 100)}%`;
const lastParts = (path, count) => path.split(/[\\/]/).slice(-count).join("/");

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** A keyword with its last level first, so that a long hierarchy cannot push that out of view. */
function keywordView(word, className) {
  const levels = word.split("|");
  const leaf = levels.pop();
  const parents = levels.length ? make("small", {}, ` ‹ ${levels.reverse().join(" ‹ ")}`) : "";
  return make("span", { className, title: word }, leaf, parents);
}

function thumbnail(photo) {
  const jpeg = thumbnailBlocks[Math.floor(photo / BLOCK)].textContent.split(",")[photo % BLOCK];
  const title = tables.paths[photo];
  if (!jpeg) return make("div", { className: "picture missing", title }, "No preview");
  const src = `data:image/jpeg;base64,${jpeg}`;
  return make("img", { className: "picture", src, title, alt: lastParts(title, 1), decoding: "sync" });
}

/** In step with review.css: the picture, then one line for the name, the known keywords and each word. */
function cardHeight({ card, shown }, width) {
  const lines = 1 + (card.known.length ? 1 : 0) + Math.max(shown.length, 1);
  return Math.ceil((width * 2) / 3) + 28 * lines + 12;
}

function suggestionView(suggestion, verdict, isCurrent, act) {
  const { word, probability } = suggestion;
  const button = (label, sign, choice) =>
    make(
      "button",
      {
        className: label.toLowerCase(),
        tabIndex: -1,
        title: label,
        ariaLabel: `${label} ${word}`,
        ariaPressed: String(verdict === choice),
        onclick: (event) => act(event, suggestion, verdict === choice ? UNDECIDED : choice),
      },
      sign,
    );
  const row = make(
    "div",
    { className: `suggestion ${verdict}`, ariaCurrent: String(isCurrent), onclick: (e) => act(e, suggestion) },
    keywordView(word, "word"),
    make("span", { className: "probability" }, percent(probability)),
    button("Accept", "✓", ACCEPTED),
    button("Reject", "✕", REJECTED),
  );
  row.style.setProperty("--share", percent(probability));
  return row;
}

/** `act(event, suggestion, verdict)` is called on a click; the last two are left out where they don't apply. */
function cardView({ card, shown }, decisions, cursor, act) {
  const known = card.known.map((word) => keywordView(word, "tag"));
  const rows = shown.map((one) => suggestionView(one, decisions.of(one), one === cursor.suggestion, act));
  return make(
    "article",
    { className: "card", ariaCurrent: String(card === cursor.card), onclick: (event) => act(event) },
    thumbnail(card.photo),
    make(
      "div",
      { className: "line" },
      make("span", { className: "name", title: card.path }, lastParts(card.path, 1)),
      make("span", { className: "caption" }, card.caption),
    ),
    known.length ? make("div", { className: "line known", title: card.known.join("\n") }, ...known) : "",
    ...(rows.length ? rows : [make("div", { className: "line" }, "Nothing to suggest")]),
  );
}

function detailsView({ card, shown }, cursor) {
  const tags = (heading, words, className) =>
    words.length
      ? make("section", {}, make("h3", {}, heading), ...words.map((word) => keywordView(word, className)))
      : "";
  const evidence = (suggestion) =>
    make(
      "section",
      { className: "evidence", ariaCurrent: String(suggestion === cursor.suggestion) },
      make("h3", {}, "Photos tagged ", make("b", {}, keywordView(suggestion.word, ""))),
      make("div", { className: "support" }, ...suggestion.support.map(thumbnail)),
    );
  return [
    thumbnail(card.photo),
    make("h2", { title: card.path }, lastParts(card.path, 2)),
    tags("Its keywords", card.known, "tag"),
    tags("Rejected earlier", card.rejected, "tag struck"),
    ...shown.filter((suggestion) => suggestion.support.length).map(evidence),
  ];
}

function wordView(label, count, isChosen, onclick) {
  return make(
    "button",
    { ariaPressed: String(isChosen), onclick },
    keywordView(label, "word"),
    make("span", { className: "count" }, count.toLocaleString("en")),
  );
}
