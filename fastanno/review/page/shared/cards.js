// A card is `{id, path, caption, keywords, accepted, rejected, suggestions: [{word, probability, note}]}`.
// `keywords` are in force, and `accepted` are those of them that were decided rather than read from a file.

import { fileName, icon, iconButton, keywordView, make, percent } from "./dom.js";

export const [ACCEPTED, REJECTED, CLEARED] = ["accepted", "rejected", "cleared"];
export const [OWN, OPEN] = ["own", "open"];

export function stateOf(card, word) {
  if (card.rejected.includes(word)) return REJECTED;
  if (card.accepted.includes(word)) return ACCEPTED;
  return card.keywords.includes(word) ? OWN : OPEN;
}

/** Show a verdict on a card. `isOwn`: the photo's files have the word, so it stays when a decision is cleared. */
export function mark(card, word, verdict, isOwn = false) {
  const set = (list, has) => (list.includes(word) === has ? list : has ? [...list, word] : list.filter((one) => one !== word));
  card.keywords = set(card.keywords, verdict === ACCEPTED || (verdict === CLEARED && isOwn));
  card.accepted = set(card.accepted, verdict === ACCEPTED);
  card.rejected = set(card.rejected, verdict === REJECTED);
}

/** A frame with a picture, or with a notice if there is none. */
export function pictureView(url, alt = "") {
  const missing = () => make("span", { className: "missing" }, "No preview");
  const image = url ? make("img", { src: url, alt, draggable: false, onerror: () => image.replaceWith(missing()) }) : missing();
  return make("div", { className: "picture" }, image);
}

/** `act(word, verdict)` is called on a click, without a verdict if it is beside the buttons. */
export function suggestionView(card, { word, probability, note }, act) {
  const state = stateOf(card, word);
  const choice = (name, label, verdict) =>
    iconButton(name, `${label} ${word}`, (event) => {
      event.stopPropagation();
      act(word, stateOf(card, word) === verdict ? CLEARED : verdict);
    }, { tabIndex: -1, ariaPressed: String(state === verdict) });
  const row = make(
    "div",
    { className: `suggestion ${state}`, onclick: (event) => (event.stopPropagation(), act(word)) },
    make("span", { className: "label" }, keywordView(word), note && make("span", { className: "note" }, note)),
    probability != null && make("span", { className: "probability" }, percent(probability)),
    choice("yes", "Accept", ACCEPTED),
    choice("no", "Reject", REJECTED),
  );
  row.dataset.word = word;
  row.style.setProperty("--share", percent(probability ?? 0));
  return row;
}

export const tagView = (word, className = "", ...more) =>
  make("span", { className: `tag ${className}` }, keywordView(word), ...more);

/** What a card shows below its picture. */
export function cardBody(card, shown, act) {
  const keywords = card.keywords.filter((word) => !shown.some((one) => one.word === word));
  return make(
    "div",
    { className: "body" },
    make(
      "div",
      { className: "line" },
      make("bdi", { className: "name", title: card.path }, fileName(card.path)),
      card.caption && make("span", { className: "caption" }, card.caption),
    ),
    keywords.length > 0 && make("div", { className: "tags" }, keywords.map((word) => tagView(word))),
    shown.map((suggestion) => suggestionView(card, suggestion, act)),
  );
}

export const tickView = (label, onclick) =>
  make("button", { className: "tick", role: "checkbox", tabIndex: -1, title: label, ariaLabel: label, onclick }, icon("yes"));
