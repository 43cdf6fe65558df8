"""Makes docs/cli.md from the commands' own help. Run it to rewrite that page."""

from inspect import cleandoc, getdoc, signature
from pathlib import Path
from typing import get_args

from typer.models import ArgumentInfo

from fastanno.cli.app import app

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
START = """# Command line

A SOURCE is a photo, a folder (searched recursively), a [label file](labels.md) or another store. Results go to
stdout, and progress and messages to stderr. `fastanno --install-completion` sets up shell completion.

| Exit status | Meaning |
|---|---|
| 0 | Done |
| 1 | Failed |
| 2 | Wrong usage |
| 3 | Done, but some files could not be read or written; each is named, with why |
| 130 | Stopped by Ctrl-C |

JSON Lines have one object a line, and numbers at full precision. A `path` is relative if the photo lies in the current
folder, and otherwise absolute.

```
annotate  {"path": "test/1001.jpeg", "keywords": [{"word": "sun", "probability": 0.91}, ...]}
search    {"path": "...", "score": 0.42}
similar   {"path": "...", "distance": 0.07}
evaluate  {"method": "fast", "precision": 0.2, "recall": 0.2, "f1": 0.2, "n_plus": 107, "micro_f1": 0.4,
           "map": {"1": 0.29, "2": 0.3, "3": 0.35}, "chance": {...}, "at_threshold": {...}, ...}
keywords  {"path": "...", "keywords": ["sky"], "rejected": ["sea"], "accepted": [], "picture": "...", ...}
audit     {"path": "...", "word": "sky", "kind": "wrong", "probability": 0.02, "other": null}
info      {"photos": 4999, "tagged": 4500, "words": 371, "methods": ["fast"], "per_word": [...], ...}
```

The scores are defined in [scoring.md](scoring.md). In CSV, a cell that a spreadsheet would take for a formula begins
with `'`.
"""


def _row(parameter):
    kind, about = get_args(parameter.annotation)
    if isinstance(about, ArgumentInfo):
        return f"| `{about.metavar}` | {about.help} |"
    name = about.default if isinstance(about.default, str) else "--" + parameter.name.replace("_", "-")
    value = f"/ --no-{name[2:]}" if kind == bool | None else about.metavar or ""
    notes = " Can be repeated." * (kind in (list[str] | None, list[Path] | None))
    notes += f" Default: {parameter.default}." if parameter.default else ""
    notes += f" Also `{about.envvar}`." if about.envvar else ""
    return f"| `{f'{name} {value}'.strip()}` | {about.help}{notes} |"


def page():
    lines = [START]
    for command in (command.callback for command in app.registered_commands):
        text, _, examples = getdoc(command).partition("\b")
        lines += [f"## fastanno {command.__name__}", "", text.strip(), ""]
        lines += ["```sh", cleandoc(examples), "```", ""] if examples else []
        rows = map(_row, signature(command).parameters.values())
        lines += ["| Argument | Meaning |", "|---|---|", *rows, ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
