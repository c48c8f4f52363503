"""Reads an office package as leniently as Office does, and packs a small, regular one for Docling."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Mapping
from io import BytesIO
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

from docsaga.participants.convert import refusals
from docsaga.participants.convert.office.markup import SCHEMAS, Element
from docsaga.participants.convert.refusals import check_limit
from docsaga.participants.convert.settings import ConvertSettings

SAFE_PARSING: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
}
PARSER = etree.XMLParser(**SAFE_PARSING)
STRICT_NAMESPACE = re.compile(rb"(?<=[\"'])http://purl\.oclc\.org/ooxml/(\w+)/")
ROOT = ""


class Relationship(NamedTuple):
    kind: str
    """The last word of its type, such as `image`."""
    target: str
    """The name of a part, which may be missing, or else an address outside the package."""
    external: bool


class Package:
    def __init__(self, source: IO[bytes], settings: ConvertSettings) -> None:
        self._archive = zipfile.ZipFile(source)
        self._settings = settings
        entries = self._archive.infolist()
        # zipfile never yields more than an entry declares, so the declared sizes bound the work.
        check_limit(settings, "max_unpacked_bytes", sum(entry.file_size for entry in entries), "bytes when unpacked")
        self._entries = {_normal(entry.filename): entry for entry in entries}
        self._markup_bytes = 0
        self._relationships: dict[str, dict[str, Relationship]] = {}
        self._edited: dict[str, bytes] = {}

    def read(self, part: str) -> bytes | None:
        """None if the part is missing or damaged."""
        entry = self._entries.get(part)
        # Office uses no other method, and zipfile would unpack bzip2 or LZMA without a bound.
        if entry is None or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return None
        try:
            with self._archive.open(entry) as stream:
                return stream.read(entry.file_size + 1)
        except (zipfile.BadZipFile, zlib.error, EOFError):
            return None

    def parse(self, part: str) -> Element | None:
        """A fresh tree, or None if the part is missing or damaged."""
        content = self.markup(part)
        try:
            root = etree.fromstring(content or b"", PARSER)
        except etree.XMLSyntaxError as error:
            if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
                raise MemoryError from None
            return None
        # The standard forbids a DTD, whose entities could name other files.
        return None if root.getroottree().docinfo.doctype else root

    def require(self, part: str) -> Element:
        if (root := self.parse(part)) is None:
            raise refusals.corrupt()
        return root

    def save(self, part: str, content: Element | bytes) -> None:
        self._edited[part] = content if isinstance(content, bytes) else etree.tostring(content, encoding="UTF-8")

    def relationships(self, part: str) -> dict[str, Relationship]:
        if part not in self._relationships:
            root = self.parse(_relationships_part(part))
            listed = [] if root is None else list(root)
            self._relationships[part] = {entry.get("Id", ""): _relationship(part, entry) for entry in listed}
        return self._relationships[part]

    def target(self, part: str, identifier: str | None) -> str:
        """The part that a relationship leads to. For a dangling one, a name that no part has."""
        found = self.relationships(part).get(identifier or "")
        return "/" if found is None or found.external else found.target

    def related(self, part: str, *kinds: str) -> list[str]:
        return [link.target for link in self.relationships(part).values() if link.kind in kinds and not link.external]

    def has(self, part: str) -> bool:
        return part in self._entries

    def repack(self, content_types: Mapping[str, str]) -> BytesIO:
        """Packs the parts that are reached by the given kinds of relationship, each with the given content type.

        No picture, macro or dangling relationship gets through, and a template comes out as a plain document.
        """
        packed = BytesIO()
        types = etree.Element(f"{{{SCHEMAS}/package/2006/content-types}}Types")
        with zipfile.ZipFile(packed, "w") as archive:
            waiting, reached = [ROOT], {ROOT}
            while waiting:
                part = waiting.pop()
                kept = etree.Element(f"{{{SCHEMAS}/package/2006/relationships}}Relationships")
                for identifier, (kind, target, external) in self.relationships(part).items():
                    if external or kind not in content_types:
                        continue
                    if target not in reached:
                        if not (content := self._edited.pop(target, None) or self.markup(target)):
                            continue
                        archive.writestr(target, content)
                        _add(types, "Override", PartName=f"/{target}", ContentType=content_types[kind])
                        reached.add(target)
                        waiting.append(target)
                    uri = f"{SCHEMAS}/officeDocument/2006/relationships/{kind}"
                    _add(kept, "Relationship", Id=identifier, Type=uri, Target=f"/{target}")
                if len(kept):
                    archive.writestr(_relationships_part(part), etree.tostring(kept))
            archive.writestr("[Content_Types].xml", etree.tostring(types))
        packed.seek(0)
        return packed

    def markup(self, part: str) -> bytes | None:
        """Each reading counts toward the limit, since a small package can refer to one large part many times."""
        if part in self._entries:
            self._markup_bytes += self._entries[part].file_size
            check_limit(self._settings, "max_markup_bytes", self._markup_bytes, "bytes of XML")
        content = self.read(part)
        if content and b"purl.oclc.org/ooxml" in content:
            return STRICT_NAMESPACE.sub(SCHEMAS.encode() + rb"/\1/2006/", content)
        return content


def _add(parent: Element, name: str, **attributes: str) -> None:
    etree.SubElement(parent, f"{{{etree.QName(parent).namespace}}}{name}", attributes)


def _normal(name: str) -> str:
    """Office ignores case and percent-encoding in a part's name, and some writers use backslashes."""
    return posixpath.normpath("/" + unquote(name).replace("\\", "/").lstrip("/")).lower()[1:]


def _relationships_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _relationship(part: str, entry: Element) -> Relationship:
    kind, target = entry.get("Type", "").rpartition("/")[2], entry.get("Target", "")
    if entry.get("TargetMode") == "External" or kind == "hyperlink":
        return Relationship(kind, target, external=True)
    return Relationship(kind, _normal(posixpath.join(posixpath.dirname(part), target.replace("\\", "/"))), False)
