"""The errors that fastanno raises on purpose. Each message names the thing, the cause and the way out."""


class FastannoError(Exception):
    """The root of all of them."""


class InputError(FastannoError, ValueError):
    """An argument, an array or a label file cannot be used."""


class PhotoError(FastannoError):
    """One photo or its sidecar cannot be read or written. The message is the reason, without the path."""


class StoreError(FastannoError):
    """A store is missing, locked, damaged, or lacks what a command needs."""
