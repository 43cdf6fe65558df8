"""The preview that a camera embeds in a RAW file."""

from io import BytesIO

import numpy as np

from fastanno.errors import PhotoError
from fastanno.photos.sizes import check_size

_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's number for each of LibRaw's `flip`


def read_preview(data: bytes) -> tuple[bytes | np.ndarray, int]:
    """The largest preview, as a JPEG file or `(h, w, 3)` uint8 pixels, and the orientation that it needs.

    A file with no usable preview is developed, at half size.
    """
    try:
        import rawpy
    except ImportError:
        raise PhotoError('RAW files need the extra "raw": pip install ".[raw]" in the source folder') from None
    try:
        with rawpy.imread(BytesIO(data)) as raw:
            try:
                preview = raw.extract_thumb().data
            except (rawpy.LibRawNonFatalError, NotImplementedError):  # none, or in H.265 or JPEG XL
                check_size(raw.sizes.raw_height, raw.sizes.raw_width)
                preview = raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0)
            orientation = _ORIENTATIONS[raw.sizes.flip % 8]
    except rawpy.LibRawError as error:
        raise PhotoError("damaged, or a kind of RAW file that LibRaw does not know") from error
    if isinstance(preview, np.ndarray):
        preview = np.broadcast_to(preview, (*preview.shape[:2], 3)).copy()  # a grey one has one channel
    return preview, orientation
