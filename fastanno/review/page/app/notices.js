// What the server is doing in the background, and its offer of the method `semantic`.

import { Memory, ask, button, counted, fill, make, number } from "../shared/dom.js";
import { call } from "./server.js";

const declined = new Memory("sessionStorage", "declined semantic");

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
  const progress = document.getElementById("work");
  if (work) {
    const bar = make("progress", work.total ? { max: work.total, value: work.done } : {});
    const counts = work.total ? ` ${Math.floor((100 * work.done) / work.total)}%` : work.done ? ` ${number(work.done)}` : "";
    fill(progress, bar, work.stage + counts);
  } else fill(progress, counted(photos, "photo"));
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
