"""Reads an office package as leniently as Office does, and repacks it for Docling."""

import posixpath
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from io import BytesIO
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

from docsaga.participants.convert import input_errors
from docsaga.participants.convert.formats import BOUNDED_METHODS
from docsaga.participants.convert.input_errors import check_limit
from docsaga.participants.convert.office.markup import SCHEMAS, Element, replace
from docsaga.participants.convert.settings import ConvertSettings

SAFE_PARSING: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
}
PARSER = etree.XMLParser(**SAFE_PARSING)
STRICT_NAMESPACE = re.compile(rb"(?<=[\"'])http://purl\.oclc\.org/ooxml/(\w+)/")
STRICT_TAG = "{http://purl.oclc.org/ooxml/"
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)
"""What zipfile raises for a bad header or a bad stream."""
ROOT = ""


class DamagedPartError(Exception):
    """The part is missing or damaged."""


class Relationship(NamedTuple):
    kind: str
    """The last word of its type, such as `image`."""
    target: str
    """The name of a part, which may be missing, or else an address outside the package."""
    external: bool


class Package:
    def __init__(self, source: IO[bytes], settings: ConvertSettings, outer: "Package | None" = None) -> None:
        """A package that lies inside an `outer` one shares its limits."""
        try:
            self._archive = zipfile.ZipFile(source)
        except DAMAGE:
            raise input_errors.corrupt() from None
        self._settings = settings
        self._used: Counter[str] = outer._used if outer else Counter()
        entries = self._archive.infolist()
        # zipfile never yields more than an entry declares, so the declared sizes bound the work.
        self._use("max_unpacked_bytes", sum(entry.file_size for entry in entries), "bytes when unpacked")
        self._entries = {_normal(entry.filename): entry for entry in entries}
        self._streamed: set[str] = set()
        self._relationships: dict[str, dict[str, Relationship]] = {}
        self._content_types: dict[str, str] = {}
        self._intact: dict[str, bool] = {}
        self._edited: dict[str, bytes] = {}

    def read(self, part: str) -> bytes | None:
        """None if the part is missing or damaged."""
        try:
            with self._open(part) as stream:
                return stream.read(self._entries[part].file_size + 1)
        except (DamagedPartError, *DAMAGE):
            return None

    def stream(self, part: str, *names: str) -> Iterator[Element]:
        """Yields and then frees each element with one of the names. Last, yields the root with what is left.

        A tree of a whole sheet would take twenty times the size of its XML. Raises `DamagedPartError`.
        """
        if part in self._streamed:  # A small workbook can name one large part many times.
            self._use("max_unpacked_bytes", self._entries[part].file_size, "bytes when unpacked")
        try:
            with self._open(part) as stream:
                self._streamed.add(part)
                elements = etree.iterparse(stream, tag=[f"{{*}}{name}" for name in names], **SAFE_PARSING)
                for _, element in elements:
                    yield _transitional(element) if str(element.tag).startswith(STRICT_TAG) else element
                    element.clear()
                    while (previous := element.getprevious()) is not None and previous.tag == element.tag:
                        replace(previous)
        except (etree.XMLSyntaxError, *DAMAGE) as error:
            _raise_if_out_of_memory(error)
            raise DamagedPartError from None
        if (root := elements.root) is None or root.getroottree().docinfo.doctype:
            raise DamagedPartError
        yield _transitional(root) if str(root.tag).startswith(STRICT_TAG) else root

    def _open(self, part: str) -> IO[bytes]:
        entry = self._entries.get(part)
        if (
            entry is None
            or entry.compress_type not in BOUNDED_METHODS
            or entry.flag_bits & 1
            or entry.header_offset < 0
        ):
            raise DamagedPartError
        return self._archive.open(entry)

    def _use(self, setting: str, amount: int, unit: str) -> None:
        self._used[setting] += amount
        check_limit(self._settings, setting, self._used[setting], unit)

    def parse(self, part: str) -> Element | None:
        """A fresh tree, or None if the part is missing or damaged."""
        content = self.markup(part)
        try:
            root = etree.fromstring(content or b"", PARSER)
        except etree.XMLSyntaxError as error:
            _raise_if_out_of_memory(error)
            return None
        # The standard forbids a DTD, whose entities could name other files.
        return None if root.getroottree().docinfo.doctype else root

    def require(self, part: str) -> Element:
        if (root := self.parse(part)) is None:
            raise input_errors.corrupt()
        return root

    def main_part(self) -> tuple[str, Element]:
        """The name and the tree of the document, workbook or presentation."""
        name = self.part_of(ROOT, "officeDocument")
        return name, self.require(name)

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

    def part_of(self, owner: str, kind: str) -> str:
        """The first part of a kind. If there is none, a name that no part has."""
        return next(iter(self.related(owner, kind)), "/")

    def content_type(self, part: str) -> str:
        if not self._content_types and (root := self.parse("[content_types].xml")) is not None:
            for entry in root:
                name = _normal(entry.get("PartName", "")) or f".{entry.get('Extension', '').lower()}"
                self._content_types[name] = entry.get("ContentType", "").lower()
        return self._content_types.get(part) or self._content_types.get(posixpath.splitext(part)[1], "")

    def is_intact(self, part: str) -> bool:
        if part not in self._intact:
            self._intact[part] = self.read(part) is not None
        return self._intact[part]

    def repack(self, content_types: Mapping[str, str]) -> BytesIO:
        """Packs the parts that the given kinds of relationship lead to, each kind from the parts of the one before.

        No picture, macro or dangling relationship gets through, and a template comes out as a plain document.
        """
        packed = BytesIO()
        types = etree.Element(f"{{{SCHEMAS}/package/2006/content-types}}Types")
        with zipfile.ZipFile(packed, "w") as archive:
            owners, reached = [ROOT], {ROOT}
            for kind, content_type in content_types.items():
                parts = []
                for owner in owners:
                    kept = etree.Element(f"{{{SCHEMAS}/package/2006/relationships}}Relationships")
                    for identifier, (own_kind, target, external) in self.relationships(owner).items():
                        if external or own_kind != kind:
                            continue
                        if target not in reached:
                            if not (content := self._edited.pop(target, None) or self.markup(target)):
                                continue
                            archive.writestr(target, content)
                            _add(types, "Override", PartName=f"/{target}", ContentType=content_type)
                            reached.add(target)
                            parts.append(target)
                        uri = f"{SCHEMAS}/officeDocument/2006/relationships/{kind}"
                        _add(kept, "Relationship", Id=identifier, Type=uri, Target=f"/{target}")
                    archive.writestr(_relationships_part(owner), etree.tostring(kept))
                owners = parts
            archive.writestr("[Content_Types].xml", etree.tostring(types))
        packed.seek(0)
        return packed

    def with_parts(self, replaced: Mapping[str, bytes]) -> bytes:
        """A copy of the whole package, in which some parts have other content."""
        with zipfile.ZipFile(packed := BytesIO(), "w") as archive:
            for part, entry in self._entries.items():
                archive.writestr(entry.filename, replaced.get(part) or self.read(part) or b"")
        return packed.getvalue()

    def markup(self, part: str) -> bytes | None:
        """Each reading counts toward the limit, since a small package can refer to one large part many times."""
        if part in self._entries:
            self._use("max_markup_bytes", self._entries[part].file_size, "bytes of XML")
        content = self.read(part)
        is_strict = content and b"purl.oclc.org/ooxml" in content and not content.startswith(b"PK")
        return _without_strict_names(content) if content and is_strict else content


def _without_strict_names(content: bytes) -> bytes:
    return STRICT_NAMESPACE.sub(SCHEMAS.encode() + rb"/\1/2006/", content)


def _transitional(element: Element) -> Element:
    try:
        copy: Element = etree.fromstring(_without_strict_names(etree.tostring(element, with_tail=False)), PARSER)
    except etree.XMLSyntaxError:
        raise DamagedPartError from None
    return copy


def _raise_if_out_of_memory(error: Exception) -> None:
    if isinstance(error, etree.XMLSyntaxError) and error.code == etree.ErrorTypes.ERR_NO_MEMORY:
        raise MemoryError from None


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
