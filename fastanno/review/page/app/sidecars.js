// Writing the decisions into XMP sidecars, after showing what will change.

import { Memory, ask, button, counted, fill, keywordView, make, toast } from "../shared/dom.js";
import { call } from "./server.js";

const naming = new Memory("sessionStorage", "short names");

function reportView({ count, changes, failed, failures }) {
  const word = (sign, className) => (one) => make("span", { className: `tag ${className}` }, sign, keywordView(one));
  const change = ({ sidecar, added, removed }) =>
    make("li", {}, make("bdi", {}, sidecar), make("span", { className: "tags" }, added.map(word("+\u00a0", "added")), removed.map(word("−\u00a0", "removed"))));
  const failure = ({ path, reason }) => make("li", { className: "failed" }, make("bdi", {}, path), make("span", {}, reason));
  const more = count + failed - changes.length - failures.length;
  return make("ul", { className: "changes" }, failures.map(failure), changes.map(change), more > 0 && make("li", { className: "faint" }, `and ${counted(more, "other")}`));
}

export async function writeSidecars(app) {
  const [confirm, summary, list] = [button("Write", null, "primary"), make("p"), make("div", { className: "scrolls" })];
  const short = make("input", { type: "checkbox", checked: Boolean(naming.read()), onchange: preview });

  async function preview() {
    const wanted = short.checked;
    naming.write(wanted);
    confirm.disabled = true;
    summary.textContent = "Looking at the sidecars…";
    await app.steps.decide([]); // those under way are saved first
    const report = await call("sidecars", { dry_run: true, short_names: wanted });
    if (wanted !== short.checked) return;
    const trouble = report.failed ? ` ${counted(report.failed, "file")} cannot be written.` : "";
    summary.textContent = (report.count ? "Your decisions go into XMP files beside the photos, for your photo manager. The photos themselves are not changed." : "There is nothing to write.") + trouble;
    confirm.textContent = `Write ${counted(report.count, "sidecar")}`;
    confirm.disabled = !report.count;
    fill(list, reportView(report));
  }

  preview();
  const option = make("label", { className: "option" }, short, "Name a new one photo.xmp, not photo.jpg.xmp");
  if (!(await ask("Write sidecars", [summary, list, option], confirm))) return;
  toast("Writing…");
  const report = await call("sidecars", { dry_run: false, short_names: short.checked });
  toast(`Wrote ${counted(report.count, "sidecar")}.`);
  if (report.failed) ask(`${counted(report.failed, "file")} could not be written`, reportView({ ...report, count: 0, changes: [] }));
}
