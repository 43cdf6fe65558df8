"""Reading files, with a plain reason for each failure."""

import codecs
import os
import stat

from fastanno.errors import PhotoError

# Opening a named pipe would wait for a writer, and Windows would translate line ends.
_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def reason(error: OSError) -> str:
    """Why the system refused, without the path."""
    if isinstance(error, FileNotFoundError):
        return "no such file or folder"
    return (error.strerror or str(error)).lower()


def read_file(path: str | os.PathLike[str], limit: int) -> bytes:
    """All of a regular file of at most `limit` bytes."""
    try:
        descriptor = os.open(path, _FLAGS)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise PhotoError("not a regular file")
            if status.st_size > limit:
                raise PhotoError(f"too large: the limit is {limit // 10**6:,} MB")
            data = os.read(descriptor, status.st_size)
            while len(data) < status.st_size and (more := os.read(descriptor, status.st_size)):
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


def file_text(data: bytes) -> str:
    """The text of a file that a spreadsheet, an editor or a script has saved."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    data = data.removeprefix(codecs.BOM_UTF8)
    # Line by line, so that one file name that is not UTF-8 does not spoil the rest.
    return data.decode() if data.isascii() else "".join(map(legacy_text, data.splitlines(keepends=True)))
