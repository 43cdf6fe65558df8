"""What a file's name says: whether it is a photo, and which files belong together."""

from itertools import takewhile

JPEG = ("jpg", "jpeg", "jpe", "jfif")
HEIF = ("heic", "heif", "hif")
RAW = (
    *("dng", "cr2", "cr3", "crw", "nef", "nrw", "arw", "sr2", "srf", "raf", "orf", "rw2", "rwl"),
    *("pef", "srw", "3fr", "iiq", "erf", "kdc", "dcr", "mef", "mos", "mrw", "x3f"),
)
#: Every photo's extension. Of files that differ in nothing else, the earliest here owns `name.xmp`.
PHOTO = (*JPEG, *HEIF, *RAW, "tif", "tiff", "png", "webp", "avif", "gif", "bmp", "jxl")
RANK = {ending: rank for rank, ending in enumerate(PHOTO)}


def extension(name: str) -> str:
    """What follows the last dot, in lower case."""
    _, dot, ending = name.rpartition(".")
    return ending.lower() if dot else ""


def is_photo_name(name: str) -> bool:
    """Whether a file's name or path ends like a photo's, in any letter case."""
    return extension(name) in RANK


def stronger_namesakes(path: str) -> list[str]:
    """The paths of photos that, if they exist, have a better claim to this photo's `name.xmp`."""
    stem, own = path.rpartition(".")[0], extension(path)
    stronger = takewhile(lambda ending: ending != own, PHOTO)
    return [f"{stem}.{spelled}" for ending in stronger for spelled in (ending, ending.upper())]
