// Applying a word to the photos that were not asked about, after saying how many and how surely.

import { ACCEPTED, pictureView } from "../shared/cards.js";
import { ask, button, counted, fill, make, percent, quoted, toast } from "../shared/dom.js";
import { call } from "./server.js";

export const CHECK_MORE = "check more";
export const USUAL_LEVEL = 1;
const LEAST_SURE_SHOWN = 12;

const checked = ({ checks, right, low, high }) =>
  `Probably ${percent(low)} to ${percent(high)} are right: ${right} of ${counted(checks, "random check")} ${right === 1 ? "was" : "were"}.`;

/** What the random checks say of a level's photos. */
export function sureness(level) {
  const unknown = level.photos > LEAST_SURE_SHOWN ? "How many are right is unknown until you have answered a few random checks." : "They are few, so you see them all before you confirm.";
  if (!level.checks) return make("p", { className: "faint" }, unknown);
  const range = make("div", { className: "range" });
  for (const end of ["low", "high"]) range.style.setProperty(`--${end}`, percent(level[end]));
  return make("div", {}, range, make("p", { className: "faint" }, checked(level)));
}

/** Resolves to true once applied, to CHECK_MORE, or to false. Exactly the photos that were counted are tagged. */
export async function applyToRest(app, word, without) {
  const { levels, photos } = await call("rest", { word, without });
  const [confirm, verdict, preview] = [button("", null, "primary"), make("div"), make("div", { className: "preview" })];
  let [chosen, wantsChecks] = [[], false];

  function choose(level) {
    chosen = photos.slice(0, level.photos);
    confirm.textContent = `Tag ${counted(chosen.length, "photo")}`;
    confirm.disabled = !chosen.length;
    fill(verdict, sureness(level));
    fill(preview, chosen.slice(-LEAST_SURE_SHOWN).map((id) => pictureView(app.thumbnail(id))));
  }

  const option = (level, at) =>
    make(
      "label",
      {},
      make("input", { type: "radio", name: "level", checked: at === USUAL_LEVEL, onchange: () => choose(level) }),
      make("span", {}, make("b", {}, counted(level.photos, "photo")), ["also doubtful ones", "the likely ones", "only the surest"][at]),
    );
  const check = button("Check more at random", () => ((wantsChecks = true), check.closest("dialog").close()));
  choose(levels[USUAL_LEVEL]);
  const content = [
    make("div", { className: "levels" }, levels.map(option)),
    make("div", { className: "checked" }, verdict, check),
    make("div", {}, make("h3", {}, "The least sure of them"), preview),
  ];
  if (!(await ask(`Apply ${quoted(word)} to the rest`, content, confirm))) return wantsChecks && CHECK_MORE;
  const isSaved = await app.steps.decide([{ word, verdict: ACCEPTED, photos: chosen }], true);
  if (isSaved) toast(`Tagged ${counted(chosen.length, "photo")} ${quoted(word)}. You can undo it.`);
  return isSaved;
}
