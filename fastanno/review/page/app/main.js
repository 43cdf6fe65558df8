// The app: its views, the bar above them, and what keeps a tab in step with the store.

import { Memory, button, emptyView, fill, make, toast } from "../shared/dom.js";
import { Steps } from "../shared/history.js";
import { listenToKeys } from "../shared/keys.js";
import { Audit } from "./audit.js";
import { ByWord } from "./by-word.js";
import { showNotices, showWaiting } from "./notices.js";
import { Photos } from "./photos.js";
import { Deck, call, events } from "./server.js";
import { writeSidecars } from "./sidecars.js";
import { Words } from "./words.js";

const POLL_MS = 1000;
const WAITING_MS = 200; // between looks for a slow call
const byId = (id) => document.getElementById(id);
const placeMemory = new Memory("sessionStorage", `place ${location.pathname}`);
const deck = new Deck();
const lastPlaces = {}; // of each view
let current = null; // the name of the view that is shown
let visits = 0;
let [firstStatus, vocabulary] = await Promise.all([call("status"), call("words")]);

/** A view has `element`, `place`, `open(place)`, and perhaps `board`, `onKey`, `onChange` and `onStatus`. */
async function go(name, place = lastPlaces[name] ?? {}) {
  if (current) lastPlaces[current] = views[current].place;
  const [view, visit] = [views[name], ++visits];
  if (name !== current) {
    views[current]?.board?.viewer.element.close();
    fill(byId("view"), view.element);
  }
  current = name;
  for (const tab of byId("tabs").children) tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
  byId("view").ariaBusy = "true";
  try {
    await view.open(place, () => visit === visits);
  } catch (error) {
    if (visit !== visits) return;
    fill(byId("view"), emptyView("This cannot be shown", error.message));
    current = null;
  }
  if (visit === visits) byId("view").ariaBusy = null;
}

const here = () => ({ view: current, place: views[current]?.place });
const steps = new Steps(deck, new Memory("sessionStorage", `steps ${location.pathname}`), {
  here,
  go: async ({ view, place }) => (await go(view, place), views[view].board?.reveal()),
});

const app = {
  steps,
  deck,
  go,
  status: firstStatus,
  words: () => vocabulary,
  thumbnail: (id) => `photo/${id}/small`,
  original: (card) => `photo/${card.id}/large`,
  load: (cards) => deck.load(cards),
  explain: (card) => deck.explain(card),
  similar: (card) => go("find", { like: card.id }),
};

const views = {
  word: new ByWord(app),
  photo: new Photos(app, "photo"),
  find: new Photos(app, "find"),
  audit: new Audit(app),
  words: new Words(app),
};
const TABS = { word: "By word", photo: "By photo", find: "Find", audit: "Audit", words: "Words" };

/** Learn of the work in the background, of other tabs, and of other programs. */
async function poll() {
  const [before, status] = [app.status, await call("status")];
  app.status = status;
  showNotices(app);
  if (status.revision !== before.revision) {
    deck.expire();
    vocabulary = await call("words");
  }
  views[current]?.onStatus?.(before);
}

async function keepPolling() {
  if (!document.hidden) await poll().catch(() => {});
  setTimeout(keepPolling, POLL_MS);
}

const onKey = (name, event) => views[current]?.onKey?.(name, event) || views[current]?.board?.onKey(name, event);
const tab = ([name, label]) => {
  const element = make("button", { onclick: () => go(name, name === current && name === "word" ? {} : undefined) }, label);
  element.dataset.view = name;
  return element;
};
fill(byId("tabs"), Object.entries(TABS).map(tab));
fill(byId("actions"), listenToKeys(steps, onKey), button("Write sidecars…", () => writeSidecars(app)));
events.addEventListener("cards", () => views[current]?.board?.redraw());
events.addEventListener("reach", ({ detail }) => (byId("offline").hidden = detail));
events.addEventListener("reply", () => showWaiting(app));
setInterval(() => showWaiting(app), WAITING_MS);
steps.addEventListener("change", () => (views[current]?.board?.redraw(), views[current]?.onChange?.()));
addEventListener("pagehide", () => placeMemory.write(here()));
addEventListener("unhandledrejection", (event) => (event.preventDefault(), toast(event.reason.message, true)));

history.scrollRestoration = "manual";
showNotices(app);
const last = placeMemory.read();
go(last?.view ?? "word", last?.place);
setTimeout(keepPolling, POLL_MS);
