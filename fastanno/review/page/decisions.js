// The page's cards, and what the person has decided about their suggestions.

const ACCEPTED = "accepted";
const REJECTED = "rejected";
const UNDECIDED = "undecided";

/** Turn the compact rows of report.py into objects. Suggestions are numbered across the whole page. */
function readCards({ paths, cards }) {
  let count = 0;
  return cards.map(([photo, known, rejected, caption, rows]) => ({
    photo,
    path: paths[photo],
    known,
    rejected,
    caption,
    suggestions: rows.map(([word, probability, support]) => ({ id: count++, word, probability, support })),
  }));
}

/** Verdicts on suggestions. The browser keeps them under a digest of the page's content. */
class Decisions {
  #key;
  #verdicts = new Map();
  #history = [];
  saved = true;

  constructor(digest) {
    this.#key = `fastanno-review-${digest}`;
    this.load();
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  of(suggestion) {
    return this.#verdicts.get(suggestion.id) ?? UNDECIDED;
  }

  /** The ids of the suggestions with this verdict. */
  having(verdict) {
    const ids = [];
    this.#verdicts.forEach((given, id) => given === verdict && ids.push(id));
    return ids;
  }

  /** Give all these suggestions one verdict, as one step that can be undone. `place` is what undo returns. */
  decide(suggestions, verdict, place) {
    const changed = suggestions.filter((suggestion) => this.of(suggestion) !== verdict);
    if (!changed.length) return;
    this.#history.push({ place, before: changed.map((suggestion) => [suggestion.id, this.of(suggestion)]) });
    this.#apply(changed.map((suggestion) => [suggestion.id, verdict]));
  }

  undo() {
    const step = this.#history.pop();
    if (step) this.#apply(step.before);
    return step?.place;
  }

  /** JSON Lines, one object for each photo with a decision. Lone surrogates come out as \udcXX escapes. */
  labelFile(cards) {
    const lines = [];
    for (const { path, known, rejected, suggestions } of cards) {
      const words = (verdict) => suggestions.filter((one) => this.of(one) === verdict).map((one) => one.word);
      const [yes, no] = [words(ACCEPTED), words(REJECTED)];
      if (!yes.length && !no.length) continue;
      lines.push(`${JSON.stringify({ path, keywords: [...known, ...yes], rejected: [...rejected, ...no] })}\n`);
    }
    return new Blob(lines, { type: "application/jsonl" });
  }

  load() {
    try {
      const kept = Object.entries(JSON.parse(localStorage.getItem(this.#key)) ?? {});
      this.#verdicts = new Map(kept.flatMap(([verdict, ids]) => ids.map((id) => [id, verdict])));
    } catch {
      this.saved = false; // storage is switched off
    }
  }

  #apply(changes) {
    for (const [id, verdict] of changes) {
      if (verdict === UNDECIDED) this.#verdicts.delete(id);
      else this.#verdicts.set(id, verdict);
    }
    try {
      const kept = { [ACCEPTED]: this.having(ACCEPTED), [REJECTED]: this.having(REJECTED) };
      localStorage.setItem(this.#key, JSON.stringify(kept));
      this.saved = true;
    } catch {
      this.saved = false; // storage is switched off or full
    }
  }
}
