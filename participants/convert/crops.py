"""The part of a picture that a document shows, and that part as a file of its own."""

import struct
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from PIL import ExifTags, Image

JPEG_QUALITY = 95
"""High enough that encoding a photo a second time does not show."""
PNG_COMPRESSION = 3
"""Of 9. Higher levels take much longer, and save little."""
TURNED_ORIENTATIONS = range(2, 9)
"""EXIF's values for a picture that is not stored upright."""


class Crop(NamedTuple):
    """The share of the picture that is cut off at each side. A negative one adds a margin, and so cuts nothing."""

    left: float = 0
    top: float = 0
    right: float = 0
    bottom: float = 0

    def box(self, width: int, height: int) -> tuple[int, int, int, int] | None:
        """The pixels that are left, or None if there are none."""
        left, top, right, bottom = (min(1.0, max(0.0, share)) for share in self)
        if left + right >= 1 or top + bottom >= 1:
            return None
        x, y = min(round(left * width), width - 1), min(round(top * height), height - 1)
        return x, y, max(x + 1, width - round(right * width)), max(y + 1, height - round(bottom * height))


WHOLE = Crop()


def cropped(image: Image.Image, box: tuple[int, int, int, int]) -> bytes:
    """A JPEG of a JPEG, and a PNG of any other. Of the metadata only colours and orientation stay.

    The rest may hold a thumbnail of the whole picture.
    """
    part, exif = image.crop(box), Image.Exif()
    part.info = {key: value for key, value in image.info.items() if key in ("icc_profile", "transparency")}
    if image.format not in ("JPEG", "MPO"):
        return as_png(part)
    with suppress(SyntaxError, struct.error):  # Damaged EXIF data is no reason to lose the picture.
        if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in TURNED_ORIENTATIONS:
            exif[ExifTags.Base.Orientation] = orientation
    encoded = BytesIO()
    part.save(encoded, "JPEG", quality=JPEG_QUALITY, exif=exif or b"", icc_profile=part.info.get("icc_profile"))
    return encoded.getvalue()


def as_png(image: Image.Image) -> bytes:
    if image.mode not in ("1", "L", "LA", "P", "I;16", "RGB", "RGBA"):
        image = image.convert("RGB")
    encoded = BytesIO()
    image.save(encoded, "PNG", compress_level=PNG_COMPRESSION)
    return encoded.getvalue()
