"""How OpenDocument says that a picture is cropped: in lengths, which count at the picture's own resolution."""

from io import BytesIO

from PIL import Image

from docsaga.participants.convert.crops import WHOLE, Crop
from docsaga.participants.convert.open_document.markup import LENGTH, UNITS
from docsaga.participants.convert.pictures import EXTENSIONS

SCREEN_DOTS_PER_INCH = 96
"""LibreOffice takes it for a picture that states none."""
UNKNOWN_SIDE_INCHES = 4
"""For a vector picture, of which it only matters whether more than a margin is cut off."""


def crop_of(clip: str, content: bytes) -> Crop:
    """`clip` is as in `rect(1cm, 0cm, 0cm, 2cm)`, clockwise from the top."""
    sides = [LENGTH.fullmatch(side) for side in clip.removeprefix("rect(").rstrip(") ").replace(",", " ").split()]
    inches = [float(found[1]) * UNITS[found[2]] / UNITS["in"] if found else 0 for found in sides]
    if len(inches) != len(WHOLE) or max(inches) <= 0:
        return WHOLE
    top, right, bottom, left = inches
    width, height = _size_in_inches(content)
    return Crop(left / width, top / height, right / width, bottom / height)


def _size_in_inches(content: bytes) -> tuple[float, float]:
    try:
        image = Image.open(BytesIO(content), formats=list(EXTENSIONS))
        # Pillow makes up 72 for a JPEG that has EXIF data. LibreOffice reads only the JFIF header.
        is_stated = image.format not in ("JPEG", "MPO") or image.info.get("jfif_unit")
        across, down = image.info.get("dpi", (0, 0)) if is_stated else (0, 0)
    except Exception:  # Each of Pillow's readers has errors of its own for a bad header.
        return UNKNOWN_SIDE_INCHES, UNKNOWN_SIDE_INCHES
    across, down = (float(dots) if dots > 1 else SCREEN_DOTS_PER_INCH for dots in (across, down))
    return image.width / across, image.height / down
