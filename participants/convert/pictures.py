"""Collects a document's pictures: the original bytes, each once, and a PNG beside those that a browser cannot show."""

import hashlib
import re
from io import BytesIO

from PIL import Image

from docsaga.participants.convert import markdown
from docsaga.participants.convert.input_errors import check_limit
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
PREVIEW_SIDE_PIXELS = 4096


class Pictures:
    def __init__(self, settings: ConvertSettings, notices: Notices) -> None:
        self.stored: list[Picture] = []
        self._settings = settings
        self._notices = notices
        self._shown_names: dict[bytes, str] = {}

    def keep(self, content: bytes, description: str = "", declared_extension: str = "") -> str:
        """Stores a picture unless it is stored already, and returns the name to link."""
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

    def check_size(self, width: int, height: int) -> None:
        check_limit(self._settings, "max_picture_pixels", width * height, "pixels in one picture")

    def _identify(self, content: bytes, declared_extension: str) -> str:
        try:
            image = Image.open(BytesIO(content), formats=list(EXTENSIONS))
        except Exception:  # Each of Pillow's readers has errors of its own for a bad header.
            if SVG_ROOT.search(content, 0, 65536):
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


def as_png(image: Image.Image) -> bytes:
    if image.mode not in ("1", "L", "LA", "P", "I;16", "RGB", "RGBA"):
        image = image.convert("RGB")
    encoded = BytesIO()
    image.save(encoded, "PNG", compress_level=3)
    return encoded.getvalue()
