// What the server is doing in the background, and its offer of the method `semantic`.

import { Memory, ask, button, counted, fill, make, number } from "../shared/dom.js";
import { call, waiting } from "./server.js";

const declined = new Memory("sessionStorage", "declined semantic");
const NOTICED_MS = 400;
const DOING = {
  screen: "Choosing photos",
  rest: "Counting the photos",
  find: "Searching",
  cards: "Reading photos",
  audit: "Auditing",
  words: "Checking the words",
  decide: "Saving",
  revert: "Saving",
  rename: "Renaming",
  sidecars: "Looking at the sidecars",
};

function progressView({ stage, done, total }) {
  const bar = make("progress", total ? { max: total, value: done } : {});
  return [bar, stage + (total ? ` ${Math.floor((100 * done) / total)}%` : done ? ` ${number(done)}` : "")];
}

/** Say what a slow call is doing, above any dialog: the server's own stage, if it has one. */
export function showWaiting({ status }) {
  const element = document.getElementById("waiting");
  const slow = [...waiting].find(({ name, since }) => name in DOING && performance.now() - since > NOTICED_MS);
  const parts = slow ? progressView(status.busy ?? { stage: `${DOING[slow.name]}…` }) : [];
  if (element.textContent === (parts[1] ?? "")) return;
  fill(element, parts).togglePopover(Boolean(slow));
}

function duration(seconds) {
  if (seconds < 90) return "a minute";
  return seconds < 5400 ? counted(Math.round(seconds / 60), "minute") : counted(Math.round(seconds / 3600), "hour");
}

function costs({ download, seconds }) {
  const size = download >= 1e9 ? `${(download / 1e9).toFixed(1)} GB` : `${Math.ceil(download / 1e6)} MB`;
  return `${download ? `a download of ${size} and ` : ""}about ${duration(seconds)}`;
}

export async function offerSemantic(app) {
  const text = [
    `It takes ${costs(app.status.offer)} for ${counted(app.status.photos, "photo")}. You can go on reviewing meanwhile, and stop at any time.`,
    "It then suggests a word from its name alone, and finds photos by a phrase. Your photos never leave this computer.",
  ];
  if (await ask("Add the method “semantic”?", text.map((line) => make("p", {}, line)), "Add it")) await call("add_semantic");
}

export function showNotices(app) {
  const { work, error, offer, photos } = app.status;
  fill(document.getElementById("work"), work ? progressView(work) : counted(photos, "photo"));
  Object.assign(document.getElementById("failure"), { hidden: !error, textContent: error });

  const notice = document.getElementById("offer");
  notice.hidden = !offer?.needed || Boolean(work) || Boolean(declined.read());
  if (notice.hidden || notice.dataset.costs === costs(offer)) return;
  notice.dataset.costs = costs(offer);
  fill(
    notice,
    make("span", {}, `Few of these photos have keywords to learn from. The method “semantic” knows what words mean. Adding it takes ${costs(offer)}.`),
    button("Add semantic…", () => offerSemantic(app), "primary"),
    button("Not now", () => (declined.write(true), showNotices(app))),
  );
}
