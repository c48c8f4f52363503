"""Collects a document's pictures, each once, with a PNG beside those that a browser cannot show.

A picture keeps its bytes, unless the document crops it or it holds a location.
"""

import hashlib
import re
from collections.abc import Iterable
from io import BytesIO

from PIL import Image

from docsaga.participants.convert import markdown, model
from docsaga.participants.convert.crops import WHOLE, Crop, as_png, cropped
from docsaga.participants.convert.dependencies import HIDDEN
from docsaga.participants.convert.input_errors import check_limit
from docsaga.participants.convert.location import without_location
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.result import Picture
from docsaga.participants.convert.settings import ConvertSettings

# `max_picture_pixels` takes the place of Pillow's own limit, which a phone's photo can exceed.
Image.MAX_IMAGE_PIXELS = None

# Pillow is asked about these alone: its EPS reader, for one, would run Ghostscript.
EXTENSIONS = {
    "PNG": "png",
    "JPEG": "jpg",
    "GIF": "gif",
    "WEBP": "webp",
    "AVIF": "avif",
    "BMP": "bmp",
    "TIFF": "tiff",
    "JPEG2000": "jp2",
    "PCX": "pcx",
    "WMF": "wmf",
}
NEEDS_PREVIEW = ("tiff", "jp2", "pcx")
CONTENT_TYPES = {extension: f"image/{extension}" for extension in EXTENSIONS.values()} | {
    "jpg": "image/jpeg",
    "svg": "image/svg+xml",
    "emf": "image/emf",
    "emz": "image/x-emz",
    "wmz": "image/x-wmz",
    "wdp": "image/vnd.ms-photo",
    "pict": "image/x-pict",
    "eps": "application/postscript",
    "pdf": "application/pdf",
    "bin": "application/octet-stream",
}
UNKNOWN_TO_PILLOW = ("wmf", "emf", "emz", "wmz", "wdp", "pict", "eps", "pdf")
SVG_ROOT = re.compile(rb"<(?:\w+:)?svg[\s>]")
SVG_HEAD_BYTES = 65536
"""Its root comes within so many, after any comments and declarations."""
PREVIEW_SIDE_PIXELS = 4096
"""No screen shows more, and the original is stored beside the preview."""
TRIMMED_SHARE = 0.02
"""Of a vector picture's side. To cut off so little trims a margin, and hides nothing."""
FILE_HEADER_BYTES = (0, 14, 22, 512)
"""What a parser puts before a picture's data to make a file of it: nothing, or the header of a BMP, WMF or PICT."""


class Pictures:
    def __init__(self, settings: ConvertSettings, notices: Notices) -> None:
        self.stored: list[Picture] = []
        self._settings = settings
        self._notices = notices
        self._shown_names: dict[bytes, str] = {}
        self._cropped_names: dict[tuple[bytes, Crop], str] = {}
        self._noted_crops: dict[bytes, dict[Crop, None]] = {}

    def keep(self, content: bytes, description: str = "", declared_extension: str = "") -> str:
        """Stores a picture unless it is stored already, and returns the name to link."""
        if (cleared := without_location(content)) != content and self._omits_hidden():
            content = cleared
        digest = hashlib.sha256(content).digest()
        if digest not in self._shown_names:
            number = len(self._shown_names) + 1
            check_limit(self._settings, "max_pictures", number, "pictures")
            extension = self._identify(content, declared_extension)
            versions = {extension: content}
            if extension in NEEDS_PREVIEW and (preview := self._preview(content)):
                versions["png"] = preview
            description = markdown.one_line(markdown.printable(description))
            for kind, version in versions.items():
                self.stored.append(Picture(f"{number:03}.{kind}", version, CONTENT_TYPES[kind], description))
            self._shown_names[digest] = self.stored[-1].name
        return self._shown_names[digest]

    def keep_cropped(self, content: bytes, crop: Crop, description: str = "", declared_extension: str = "") -> str:
        """As `keep`, for the part that is shown. Gives no name if the rest cannot be cut off, as of a vector."""
        if max(crop) <= 0 or not self._omits_hidden():
            return self.keep(content, description, declared_extension)
        if (key := (hashlib.sha256(content).digest(), crop)) not in self._cropped_names:
            part = self._part(content, crop)
            self._cropped_names[key] = self.keep(part, description, declared_extension) if part else ""
        return self._cropped_names[key]

    def note_crops(self, data: bytes, crops: Iterable[Crop]) -> None:
        """Says how a picture is cropped, for a parser that will give it without saying so."""
        self._noted_crops.setdefault(hashlib.sha256(data).digest(), {}).update(dict.fromkeys(crops))

    def keep_shown(self, content: bytes, description: str, declared_extension: str, crop: Crop = WHOLE) -> list[str]:
        """Stores a picture as the document shows it, and returns the names for `linked`.

        A picture that was noted with several crops gives them all, since nothing tells which use this is.
        """
        digests = (hashlib.sha256(content[size:]).digest() for size in FILE_HEADER_BYTES if self._noted_crops)
        crops = next(filter(None, map(self._noted_crops.get, digests)), [crop])
        names = dict.fromkeys(self.keep_cropped(content, each, description, declared_extension) for each in crops)
        if "" in names:
            self._notices.add(WarningCode.HIDDEN_CONTENT, "a picture that could not be cropped")
        return list(filter(None, names))

    def _omits_hidden(self) -> bool:
        """Asked only of a picture that has something hidden."""
        self._notices.depends_on(HIDDEN)
        return self._settings.hidden == "omit"

    def _part(self, content: bytes, crop: Crop) -> bytes | None:
        try:
            image = Image.open(BytesIO(content), formats=[name for name in EXTENSIONS if name != "WMF"])
        except Exception:  # Each of Pillow's readers has errors of its own for a bad header.
            return content if max(crop) <= TRIMMED_SHARE else None
        self.check_size(*image.size)
        if (box := crop.box(*image.size)) == (0, 0, *image.size):
            return content
        try:
            return cropped(image, box) if box else None
        except (OSError, ValueError, SyntaxError):
            return None

    def check_size(self, width: int, height: int) -> None:
        check_limit(self._settings, "max_picture_pixels", width * height, "pixels in one picture")

    def _identify(self, content: bytes, declared_extension: str) -> str:
        try:
            image = Image.open(BytesIO(content), formats=list(EXTENSIONS))
        except Exception:  # Each of Pillow's readers has errors of its own for a bad header.
            if SVG_ROOT.search(content, 0, SVG_HEAD_BYTES):
                return "svg"
            if declared_extension in UNKNOWN_TO_PILLOW:
                return declared_extension
            self._notices.add(WarningCode.PICTURE_UNREADABLE)
            return "bin"
        if image.format == "WMF":  # Pillow has one name for both kinds of metafile.
            return "emf" if content[40:44] == b" EMF" else "wmf"
        self.check_size(*image.size)
        return EXTENSIONS.get(image.format or "", "jpg")  # A camera's JPEG with several frames is "MPO".

    def _preview(self, content: bytes) -> bytes | None:
        try:
            image = Image.open(BytesIO(content), formats=list(EXTENSIONS))
            image.thumbnail((PREVIEW_SIDE_PIXELS, PREVIEW_SIDE_PIXELS))
            return as_png(image)
        except (OSError, ValueError, SyntaxError):
            self._notices.add(WarningCode.PICTURE_UNREADABLE)
            return None


def linked(names: list[str], description: str) -> model.Text:
    """What stands for a picture in the text. One that was left out leaves its description."""
    return model.joined((model.Image(name, description) for name in names), " ") or description
