"""The location in metadata that is text: XMP, IPTC, comments, and the tags of a motion photo's film."""

import re
import struct

from docsaga.participants.convert.location.findings import MAX_VALUE_BYTES, Findings

PLACE_NAME = (
    rb"(?:(?i:gps)(?!VersionID|Info\b)\w*|\w{0,20}(?:Latitude|Longt?itude)|City|State|ProvinceState|Country(?:Code|Name)?"
    rb"|Location(?:Created|Shown|Name)?|Sublocation|cellid|cgi|lac|mcc)"
)
"""The last four say which mast a phone was near."""
XMP_PLACE = rb"[\w-]{1,40}:" + PLACE_NAME
XMP_PROPERTY = re.compile(rb"""\s%b\s*=\s*(?:"[^"<\0]+"|'[^'<\0]+')|<(%b)(?:\s[^<>\0]*)?>""" % (XMP_PLACE, XMP_PLACE))
EMPTY_ELEMENT = re.compile(rb"<[\w:-]+\s*(?:/>|>\s*</[\w:-]+>)")
XMP_START, XMP_END = re.compile(rb":RDF[\s>]"), b":RDF>"
IPTC_RESOURCE = re.compile(rb"8BIM\x04\x04(.)", re.DOTALL)
"""It ends with the length of the resource's name."""
IPTC_BOXES = bytes.fromhex("33c7a4d2b81d4723a0baf1a3e097ad38"), bytes.fromhex("09a14e97c0b442e0bebf36df6f0ce36f")
"""The UUIDs that open it in a JPEG 2000."""
IPTC_HEADER = struct.Struct(">BBBH")
IPTC_MARKER, IPTC_DESCRIPTION = 0x1C, 2
IPTC_PLACES = {26, 27, 90, 92, 95, 100, 101}

ISO_6709 = rb"[-+]\d{2}(?:\.\d{1,20})?[-+]\d{3}(?:\.\d{1,20})?(?:[-+][.\d]{1,20})?(?:CRS\w{1,20})?/"
DEGREES = rb"""["']?[\s:="'(\[]{1,4}[NSEW+-]?(?!0+\.0+\b)\d{1,4}\.\d{2,20}"""
SECOND_DEGREES = rb"[\s,;/NSEW+-]{1,4}\d{1,5}\.\d{2,20}"
POSITION = re.compile(
    rb"(?:(?<![a-z])(?:lat|lon|lng)|latitude|longitude)%b(?:%b)?" % (DEGREES, SECOND_DEGREES)
    + rb"|(?:gps\w{0,12}|location|coordinates)%b%b" % (DEGREES, SECOND_DEGREES)
    + rb"|\$G[PN](?:GGA|RMC|GLL),[\d.,AV]{1,30},[NS],[\d.]{1,20}|"
    + ISO_6709,
    re.IGNORECASE,
)
"""Degrees after a word that names them, a sentence of a GPS receiver, or the standard's form."""
BINARY_POSITION = re.compile(rb"GPSLatitude.{1,4}[1-9]|GPS[59]l|\x01\0\0\0.{4}[NS]\0[EW]\0", re.DOTALL)
"""As content credentials, GoPro and FLIR write it."""
FILM_PLACES = (
    re.compile(rb"\xa9xyz\0...([-+][-+.\d]{6,40}/)", re.DOTALL),
    re.compile(rb"data\0\0\0\x01....(%b)" % ISO_6709, re.DOTALL),
    re.compile(rb"MCC_Data(\d{3})"),
)
"""After a phone's photo: the place of its short film, in two forms, and the country of its network."""
FILM_PLACE_BOX = re.compile(rb"loci\0\0\0\0(?<=\0\0\0.loci\0\0\0\0)", re.DOTALL)


def names_a_position(data: bytes) -> bool:
    """For private data, whose structure is unknown."""
    return bool(BINARY_POSITION.search(data) or POSITION.search(data) or XMP_PROPERTY.search(data))


def find_in_prose(content: bytes, start: int, end: int, found: Findings) -> None:
    for position in POSITION.finditer(content, start, end):
        found.replace(position.start(), _zeroed(position[0]))


def find_in_film(content: bytes, found: Findings) -> None:
    for place in (place for pattern in FILM_PLACES for place in pattern.finditer(content)):
        if (zeroed := _zeroed(place[1])) != place[1]:
            found.replace(place.start(1), zeroed)
    for box in FILM_PLACE_BOX.finditer(content):  # The byte before its name is its size, which counts those four too.
        found.replace(box.start(), b"free".ljust(content[box.start() - 1] - 4, b"\0"))


def find_in_xmp(content: bytes, found: Findings) -> None:
    end = 0
    while (opening := XMP_START.search(content, end)) and (
        end := content.find(XMP_END, start := opening.end() - 1)
    ) >= 0:
        find_in_prose(content, start, end, found)
        while place := XMP_PROPERTY.search(content, start, end):
            start = place.end()
            if place[1] and not place[0].endswith(b"/>"):
                closing = content.find(b"</%b>" % place[1], start, start + MAX_VALUE_BYTES)
                # A NUL is in the header of the next JPEG segment, which has to stay.
                if closing < 0 or b"\0" in content[start:closing]:
                    continue
                start = closing + len(place[1]) + len(b"</>")
            if not EMPTY_ELEMENT.fullmatch(content, place.start(), start):
                found.replace(place.start(), b" " * (start - place.start()))
        end += len(XMP_END)


def find_in_iptc(content: bytes, found: Findings) -> None:
    """Its records are in a resource of Photoshop or in a box, or are all that a PNG's profile holds."""
    for box in IPTC_BOXES:
        if (start := content.find(box)) >= 0:
            find_in_iptc_records(content, start + len(box), len(content), found)
    position = find_in_iptc_records(content, 0, len(content), found)
    while resource := IPTC_RESOURCE.search(content, position):
        start = resource.end() + (resource[1][0] | 1) + 4  # The name is padded, and followed by the data's size.
        end = min(len(content), start + int.from_bytes(content[start - 4 : start]))
        position = find_in_iptc_records(content, start, end, found)


def find_in_iptc_records(content: bytes, position: int, end: int, found: Findings) -> int:
    """Returns where they end."""
    while position + IPTC_HEADER.size <= end and content[position] == IPTC_MARKER:
        _, record, field, size = IPTC_HEADER.unpack_from(content, position)
        position += IPTC_HEADER.size + size
        is_place = record == IPTC_DESCRIPTION and field in IPTC_PLACES and position <= end
        if is_place and content[position - size : position].strip(b" \0"):
            found.replace(position - size, b" " * size)
    return position


def _zeroed(text: bytes) -> bytes:
    return re.sub(rb"\d", b"0", text)
