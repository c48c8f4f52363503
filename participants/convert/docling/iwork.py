"""A Pages, Keynote or Numbers file without what Docling would deliver although it is hidden.

That is skipped slides, hidden rows and columns, and tracked deletions. The copy is fit only for Docling to read.
"""

import gzip
import zipfile
from collections.abc import Callable, Mapping
from io import BytesIO
from xml.etree import ElementTree

from docling.backend.iwork import archives, legacy

from docsaga.participants.convert import formats
from docsaga.participants.convert.context import FileContext
from docsaga.participants.convert.docling.iwork_objects import IworkObjects, cannot_leave_out
from docsaga.participants.convert.notices import WarningCode

XML_INDEXES = ("index.xml", "index.xml.gz", "index.apxl", "index.apxl.gz")
"""Where iWork '09 and earlier keep the document."""
OFF = ("", "0", "false", "no")


def normalised(content: bytes, context: FileContext) -> bytes:
    """Raises Docling's errors, and those of zipfile, for a damaged file."""
    with zipfile.ZipFile(BytesIO(content)) as package:
        edited = _edited_objects(package, context)
        for name in package.namelist():
            if name in XML_INDEXES:
                edited |= _edited_xml(package, name, context)
            elif name.endswith("Index.zip") and name.count("/") <= 1:
                with zipfile.ZipFile(BytesIO(package.read(name))) as index:
                    if inner := _edited_objects(index, context):
                        edited[name] = _repacked(index, inner)
        return _repacked(package, edited) if edited else content


def _repacked(package: zipfile.ZipFile, edited: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(packed := BytesIO(), "w") as copy:
        for name in dict.fromkeys(package.namelist()):
            copy.writestr(name, edited[name] if name in edited else package.read(name))
    return packed.getvalue()


def _edited_objects(package: zipfile.ZipFile, context: FileContext) -> dict[str, bytes]:
    """Docling does not care which member an object is in, so the first gets them all."""
    limit = context.settings.max_unpacked_bytes
    saved = archives.read_objects(package, package.infolist(), limit, limit, "iWork")
    objects = IworkObjects(saved, context)
    objects.mend()
    if objects.by_identifier == saved:
        return {}
    names = [name for name in package.namelist() if name.endswith(".iwa")]
    return dict.fromkeys(names, b"") | {names[0]: objects.packed()}


def _edited_xml(package: zipfile.ZipFile, name: str, context: FileContext) -> dict[str, bytes]:
    """Apple has not published how this format marks hidden content, so any attribute that speaks of it counts."""
    root = legacy.parse_index(package, name, context.settings.max_unpacked_bytes, "", "iWork")
    slides = root.iterfind("{*}slide-list/{*}slide") if context.format == formats.KEYNOTE else ()
    skipped = [slide for slide in slides if context.omits(_says(slide, "hidden") or _says(slide, "skip"))]
    for slide in skipped:
        slide.clear()  # It stays, so that the others keep their numbers.
        context.notices.add(WarningCode.HIDDEN_CONTENT, "skipped slides")
    refused: dict[str, tuple[tuple[str, ...], Callable[[ElementTree.Element], bool]]] = {
        "hidden rows or columns": (("grid-row", "grid-column"), lambda line: _says(line, "hid")),
        "tracked deletions": (("change", "changed", "text-changes"), _is_deletion),
    }
    for what, (tags, is_hidden) in refused.items():
        if context.omits(any(is_hidden(element) for tag in tags for element in root.iterfind(f".//{{*}}{tag}"))):
            raise cannot_leave_out(what)
    if not skipped:
        return {}
    markup = ElementTree.tostring(root)
    return {name: gzip.compress(markup, 1) if name.endswith(".gz") else markup}


def _says(element: ElementTree.Element, word: str) -> bool:
    return any(word in name.rpartition("}")[2] and value.lower() not in OFF for name, value in element.items())


def _is_deletion(change: ElementTree.Element) -> bool:
    return _says(change, "delet") or any("delet" in value.lower() for value in change.attrib.values())
