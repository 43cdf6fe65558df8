"""Limiting a search to the photos of some dates and folders."""

import datetime
import logging
import os
import re
from collections.abc import Sequence

import numpy as np

from fastanno.errors import InputError
from fastanno.store.catalogue import Catalogue

Date = str | int | datetime.date
_DATE = re.compile(r"(\d{4})(?:[-/.:](\d\d?)(?:[-/.:](\d\d?)(?:[T ](\d\d:\d\d(?::\d\d)?))?)?)?", re.ASCII)
_log = logging.getLogger(__name__)


def period(date: Date) -> tuple[int, int]:
    """The first second of a year, month, day or time, and the first after it, by the camera's clock."""
    text = f"{date:%Y-%m-%d %H:%M:%S}" if isinstance(date, datetime.datetime) else str(date).strip()
    try:
        *parts, clock = found.groups() if (found := _DATE.fullmatch(text)) else ("no date", None)
        start = np.datetime64("-".join(part.zfill(2) for part in parts if part) + (f"T{clock}" if clock else ""))
    except ValueError:
        raise InputError(f'"{text}" is not a date. Give the year first, as in 2024, 2024-07 or 2024-07-14') from None
    first, after = np.array([start, start + 1]).astype("datetime64[s]").astype(np.int64).tolist()
    return first, after


def _inside(catalogue: Catalogue, folder: str | os.PathLike[str]) -> range:
    path = os.path.expanduser(folder)
    for form in os.path.abspath(path), os.path.realpath(path):
        if photos := catalogue.below(os.path.join(form, "")):
            return photos
    raise InputError(f"the store has no photo in the folder {os.path.abspath(path)}. Index it, or name another")


def within_limits(
    catalogue: Catalogue, folders: Sequence[str | os.PathLike[str]], since: Date | None, until: Date | None
) -> np.ndarray:
    """Which photos lie in or below any of `folders`, and were taken from `since` to the end of `until`."""
    allowed = np.full(len(catalogue), not folders)
    for photos in (_inside(catalogue, folder) for folder in folders):
        allowed[photos.start : photos.stop] = True
    if since is None and until is None:
        return allowed
    start, stop = -np.inf if since is None else period(since)[0], np.inf if until is None else period(until)[1]
    if start >= stop:
        raise InputError(f"no day is both since {since} and until {until}")
    times = catalogue.captures[:, 0]
    if undated := np.count_nonzero(np.isnan(times) & allowed):
        _log.info("Left out: %s of the photos, which do not say when they were taken.", f"{undated:,}")
    return allowed & (times >= start) & (times < stop)
