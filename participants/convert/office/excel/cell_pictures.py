"""Finds the pictures that are cells' values. Excel leads from such a cell to its picture through four tables."""

from docsaga.participants.convert.office.markup import Element, R, S, attribute
from docsaga.participants.convert.office.package import Package

# The key by which a value names its picture, the part that lists such pictures, and the entries of that list.
PICTURE_LISTS = {
    "_rvRel:LocalImageIdentifier": ("richValueRel", "{*}rel"),
    "WebImageIdentifier": ("rdRichValueWebImage", "{*}webImageSrd"),
}


def cell_pictures(package: Package, main: str) -> dict[str, tuple[str, str]]:
    """The part and the alt text of each picture, by the `vm` attribute of its cell."""

    def entries(kind: str, path: str) -> dict[str | None, Element]:
        roots = (root for root in map(package.parse, package.related(main, kind)) if root is not None)
        return {str(index): entry for root in roots for index, entry in enumerate(root.iterfind(path))}

    blocks = entries("sheetMetadata", f"{S}futureMetadata[@name='XLRICHVALUE']/{S}bk")
    values, structures = entries("rdRichValue", "{*}rv"), entries("rdRichValueStructure", "{*}s")
    lists = {key: entries(kind, path) for key, (kind, path) in PICTURE_LISTS.items()}
    pictures = {}
    for index, record in entries("sheetMetadata", f"{S}valueMetadata/{S}bk").items():
        block = blocks.get(attribute(record, f"{S}rc", "v"))
        value = None if block is None else values.get(attribute(block, ".//{*}rvb", "i"))
        if value is None or (structure := structures.get(value.get("s"))) is None:
            continue
        fields = dict(zip((key.get("n") for key in structure), (v.text for v in value.iterfind("{*}v")), strict=False))
        for key, (kind, _) in PICTURE_LISTS.items():
            if (entry := lists[key].get(fields.get(key))) is not None:
                identifier = entry.get(f"{R}id") or attribute(entry, "{*}blip", f"{R}id")
                part = package.target(package.related(main, kind)[0], identifier)
                pictures[str(int(index or 0) + 1)] = (part, fields.get("Text") or "")
    return pictures
