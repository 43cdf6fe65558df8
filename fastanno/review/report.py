"""The review page: one HTML file, with its style, script and thumbnails inside, that works offline."""

import hashlib
import json
import posixpath
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any

import jinja2
import xxhash
from jinja2.utils import htmlsafe_json_dumps

from fastanno.files import replacing
from fastanno.library.commands.review import require_reviewable
from fastanno.library.results import MAX_CARDS, Card
from fastanno.parallel import map_threads, spans
from fastanno.photos.decode import thumbnail_text

MAX_SUPPORTERS = 10_000  # photos that are on the page only to support a word
_STYLES = "shared/base.css", "shared/board.css", "report/report.css"
_IMPORT = re.compile(r'^import \{.*\} from "(.+)";$', re.MULTILINE)
_BLOCK = 32  # thumbnails that are made, and later parsed, together
#: Up to this many photos, thumbnails have this many pixels. The largest page is about 320 MB.
_AREAS = (2_000, 288 * 192), (20_000, 192 * 128), (MAX_CARDS + MAX_SUPPORTERS, 144 * 96)


def write_report(
    file: Path,
    cards: Iterable[Card],
    *,
    title: str,
    threshold: float,
    workers: int | None,
    progress: Callable[[int], None],
) -> None:
    """Write the page, with its slider at `threshold`. The counts given to `progress` add up to the cards."""
    cards = list(islice(cards, MAX_CARDS + 1))
    require_reviewable(len(cards))
    paths = _pictured(cards)
    tables = _tables(cards, paths) | {"block": _BLOCK, "threshold": round(min(max(threshold, 0.0), 1.0), 4)}
    tables["digest"] = xxhash.xxh3_64_hexdigest(json.dumps(tables).encode())
    script = _joined("report/main.js", set())
    page = jinja2.Template(_source("report/page.html"), autoescape=True).generate(
        title=title,
        style="\n".join(map(_source, _STYLES)),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=htmlsafe_json_dumps(tables, separators=(",", ":")),
        thumbnails=_thumbnails(paths, len(cards), workers, progress),
    )
    with replacing(file) as stream:
        stream.writelines(piece.encode(errors="replace") for piece in page)


def _source(name: str) -> str:
    return (files("fastanno.review") / "page" / name).read_text("utf-8")


def _joined(module: str, seen: set[str]) -> str:
    """A module after all that it imports, as one script: a page opened from a file cannot import."""
    if module in seen:
        return ""
    seen.add(module)
    text = _source(module)
    needed = [posixpath.normpath(posixpath.join(module, "..", name)) for name in _IMPORT.findall(text)]
    return "".join(_joined(name, seen) for name in needed) + _IMPORT.sub("", text)


def _pictured(cards: Sequence[Card]) -> list[str]:
    """Each photo once: the cards' own, then supporters, the nearest ones of the likeliest words first."""
    own = dict.fromkeys(card.path for card in cards)
    urgency: dict[str, tuple[int, float]] = {}
    for card in cards:
        for _, probability, support, _ in card.suggestions:
            for rank, path in enumerate(support):
                if path not in own:
                    urgency[path] = min((rank, -probability), urgency.get(path, (rank, 0.0)))
    return [*own, *sorted(urgency, key=urgency.__getitem__)[:MAX_SUPPORTERS]]


def _tables(cards: Sequence[Card], paths: list[str]) -> dict[str, Any]:
    """What report/main.js reads. Photos go by their place in `paths`."""
    photos = {path: number for number, path in enumerate(paths)}

    def row(card: Card) -> list[Any]:
        suggestions = [
            [word, round(float(probability), 4), [photos[path] for path in support if path in photos], note]
            for word, probability, support, note in card.suggestions
        ]
        picture = None if card.picture is None else f"{card.picture:016x}"
        return [photos[card.path], picture, card.known, card.accepted, card.rejected, card.caption, suggestions]

    addresses = [Path(card.path).absolute().as_uri() for card in cards]
    return {"paths": paths, "addresses": addresses, "cards": list(map(row, cards))}


def _thumbnails(
    paths: Sequence[str], steps: int, workers: int | None, progress: Callable[[int], None]
) -> Iterator[str]:
    """Blocks of base64 JPEGs, with commas between them."""
    area = next(area for most, area in _AREAS if len(paths) <= most)
    blocks = spans(len(paths), _BLOCK)

    def encode(block: slice) -> str:
        return ",".join(thumbnail_text(path, area) for path in paths[block])

    for block, text in zip(blocks, map_threads(encode, blocks, workers), strict=True):
        progress(steps * block.stop // len(paths) - steps * block.start // len(paths))
        yield text
