"""Reading files, with a plain reason for each failure."""

import codecs
import logging
import os
import re
import stat
from contextlib import suppress

from fastanno.errors import InputError, PhotoError

# Opening a named pipe would wait for a writer, and Windows would translate line ends.
_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_BYTE_ORDER_MARKS = {
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),  # first, as one begins like UTF-16's
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
}


def reason(error: OSError) -> str:
    """Why the system refused, without the path."""
    if isinstance(error, FileNotFoundError):
        return "no such file or folder"
    return (error.strerror or str(error)).lower()


def outermost_missing(path: str) -> str:
    """The highest folder above a missing file that is missing too; or the file itself."""
    while (folder := os.path.dirname(path)) != path and folder and not os.path.exists(folder):
        path = folder
    return path


def read_file(path: str | os.PathLike[str], limit: int, head: int | None = None) -> bytes:
    """All of a regular file of at most `limit` bytes, or its first `head` bytes."""
    try:
        descriptor = os.open(path, _FLAGS)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise PhotoError("not a regular file")
            if status.st_size > limit:
                raise PhotoError(f"too large: the limit is {limit // 10**6:,} MB")
            size = min(status.st_size, head) if head else status.st_size
            data = os.read(descriptor, size)
            while len(data) < size and (more := os.read(descriptor, size - len(data))):
                data += more
            return data
        finally:
            os.close(descriptor)
    except OSError as error:
        raise PhotoError(reason(error)) from error


def legacy_text(data: bytes) -> str:
    """Text that does not name its encoding: UTF-8 if it is valid as that, else Windows-1252."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def check_encoding(encoding: str | None) -> str | None:
    """The standard name of a text encoding that a person has named."""
    if encoding is None:
        return None
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f'"{encoding}" is not an encoding. Examples are cp1250, cp1251, mac-roman and gbk') from None
    return codecs.lookup(encoding).name


def file_text(data: bytes, encoding: str | None = None, name: str | os.PathLike[str] = "a file") -> str:
    """The text of a file that a spreadsheet, an editor or a script has saved. `name` is for messages.

    A file that is not Unicode is read in `encoding`. With none, it is read as Windows-1252, with a warning.
    """
    marked = next((codec for mark, codec in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)
    if not marked and (encoding is None or b"\0" not in data):  # UTF-16 without its mark may pass for UTF-8
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    if codec := marked or check_encoding(encoding):
        try:
            return data.decode(codec)
        except UnicodeDecodeError as error:
            line = data[: error.start].decode(codec, "replace").count("\n") + 1
            raise InputError(f"{name}, line {line}: this is not {codec}. Save the file as UTF-8") from None
    # Line by line, so that one file name that is not UTF-8 does not spoil the rest.
    data = data.removeprefix(codecs.BOM_UTF8)
    words = (found[0] for found in re.finditer(rb'[^\s,;"/]+', data))
    example = next((word for word in words if word.decode(errors="ignore").encode() != word), b"")
    logging.getLogger(__name__).warning(
        '%s is not Unicode, and was read as Windows-1252. If "%s" is wrong, name the right one with index --encoding',
        name,
        legacy_text(example[:60]),
    )
    return "".join(map(legacy_text, data.splitlines(keepends=True)))


def read_text(path: str | os.PathLike[str], limit: int, encoding: str | None) -> str:
    """The `file_text` of a file that a person has named. Raises `InputError`."""
    try:
        return file_text(read_file(path, limit), encoding, path)
    except PhotoError as error:
        raise InputError(f"{path}: {error}") from error
