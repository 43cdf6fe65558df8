"""A ranking as thumbnails, in HTML that a notebook can show and save. It needs no script and no other file."""

import os
from collections.abc import Sequence
from html import escape
from typing import Any

from fastanno.parallel import map_threads
from fastanno.photos.decode import thumbnail_text

MOST_SHOWN = 60  # each adds about 10 kB to the notebook
_AREA = 216 * 144
_LONGEST_NAME = 40
_BOX = "width:168px;height:126px;margin:0;object-fit:contain;background:#8882;border-radius:4px"
_NAME = "display:block;padding:0;background:none;color:inherit;font-size:11px;white-space:normal;overflow-wrap:anywhere"


def _text(text: str) -> str:
    """A byte of a file name that is not UTF-8 cannot be saved in a notebook."""
    return escape(text.encode(errors="replace").decode())


def _card(photo: Any, thumbnail: str) -> str:
    path, value = photo
    name = path if len(path) <= _LONGEST_NAME else "…" + path[1 - _LONGEST_NAME :]
    picture = f'<div style="{_BOX};line-height:126px;text-align:center">cannot be read</div>'
    if thumbnail:
        picture = f'<img style="{_BOX};display:block" alt="" src="data:image/jpeg;base64,{thumbnail}">'
    # In <code>, MathJax leaves a name with dollar signs alone.
    caption = f'<code style="{_NAME}">{_text(name)}</code>{photo._fields[1]} {value:.3g}'
    return f'<div style="width:168px;font-size:12px" title="{_text(path)}">{picture}{caption}</div>'


def gallery(photos: Sequence[Any], folder: str) -> str:
    """Of named tuples of a path, which is relative to `folder`, and a number."""
    shown = photos[:MOST_SHOWN]
    thumbnails = map_threads(lambda photo: thumbnail_text(os.path.join(folder, photo.path), _AREA), shown, None)
    cards = "".join(map(_card, shown, thumbnails)) or "No photos."
    rest = f"<p>The first {len(shown)} of {len(photos):,}. Slice the ranking to see others.</p>"
    return f'<div style="display:flex;flex-wrap:wrap;gap:10px">{cards}</div>{rest * (len(photos) > len(shown))}'
