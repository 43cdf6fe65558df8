// Small pieces of interface. People's text only ever enters the page as text nodes or properties.

export const number = new Intl.NumberFormat("en").format;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const fileName = (path) => path.split(/[\\/]/).at(-1);
/** A word within a sentence, isolated so that its direction cannot reorder the rest. */
export const quoted = (word) => `“\u2068${word.split("|").at(-1)}\u2069”`;

/** An element. Children that are false, null or undefined are left out. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  return children.length ? fill(element, ...children) : element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child || child === 0));
  return element;
}

const ICONS = {
  yes: "M5 12.5l4.5 4.5L19 7.5",
  no: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  undo: "M9 5L4 10l5 5M4 10h10a5 5 0 010 10h-3",
  redo: "M15 5l5 5-5 5M20 10H10a5 5 0 000 10h3",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  enlarge: "M14 4h6v6M10 20H4v-6M20 4l-6 6M4 20l6-6",
  keys: "M3 6h18v12H3zM7 10h.1M12 10h.1M17 10h.1M8 14.5h8",
};

function drawIcon(outline) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  path.setAttribute("d", outline);
  svg.append(path);
  return svg;
}

const drawnIcons = {};
export const icon = (name) => (drawnIcons[name] ??= drawIcon(ICONS[name])).cloneNode(true);

export const button = (label, onclick, className = "") =>
  make("button", { type: "button", className: `button ${className}`, onclick }, label);

export const iconButton = (name, label, onclick, properties = {}) =>
  make("button", { type: "button", className: `icon ${name}`, title: label, ariaLabel: label, onclick, ...properties }, icon(name));

export function onEnter(input, action) {
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    action();
  });
}

/** A keyword in full, its last level first. Each level keeps its own direction. */
export function keywordView(word) {
  const [leaf, ...parents] = word.split("|").reverse();
  const above = parents.flatMap((parent) => [" ‹ ", make("bdi", {}, parent)]);
  return make("span", { className: "word", title: word }, make("bdi", {}, leaf), above.length > 0 && make("small", {}, above));
}

export const emptyView = (heading, ...text) =>
  make("div", { className: "empty" }, make("h2", {}, heading), make("p", {}, ...text));

let toastTimer;

/** Say briefly what has happened, above any dialog. */
export function toast(text, isError = false) {
  const element = document.getElementById("toast");
  element.textContent = text;
  element.classList.toggle("error", isError);
  element.hidePopover();
  element.showPopover();
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.hidePopover(), isError ? 10_000 : 4000);
}

/** Show a dialog. Resolves to whether the person chose `action`, a label or a button; without one it only informs. */
export function ask(heading, content, action) {
  const confirm = typeof action === "string" ? button(action, null, "primary") : action;
  const cancel = button(confirm ? "Cancel" : "Close", () => dialog.close());
  const dialog = make(
    "dialog",
    { className: "question", ariaLabel: heading },
    make("h2", {}, heading),
    make("div", { className: "content" }, content),
    make("div", { className: "buttons" }, cancel, confirm),
  );
  confirm?.addEventListener("click", () => dialog.close("yes"));
  document.body.append(dialog);
  dialog.showModal();
  (dialog.querySelector("input[type=text]") ?? cancel).focus();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** A JSON value in the browser's storage, which may be switched off or full. */
export class Memory {
  constructor(area, key) {
    Object.assign(this, { area, key: `fastanno ${key}` });
  }

  read() {
    try {
      return JSON.parse(window[this.area].getItem(this.key));
    } catch {
      return null;
    }
  }

  /** Returns whether it was kept. */
  write(value) {
    try {
      window[this.area].setItem(this.key, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  }
}
