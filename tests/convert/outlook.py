"""Builds an Outlook message."""

import struct
from datetime import UTC, datetime, timedelta

END, FREE, INDEX = -2, -1, -3
STRING, EIGHT_BIT, BINARY = 0x1F, 0x1E, 0x102
FIXED = {int: (0x03, "Q"), bool: (0x0B, "Q"), float: (0x05, "d"), datetime: (0x40, "Q")}
FIRST_TIME = datetime(1601, 1, 1, tzinfo=UTC)


class EightBit(bytes):
    """A string of a message that is not in Unicode."""


def item(values):
    """A whole file. The key of a named property is its set's GUID and its number."""
    named = [key for key in values if isinstance(key, tuple)]
    names = {
        "__substg1.0_00020102": b"".join(guid.bytes_le for guid, _ in named),
        "__substg1.0_00030102": b"".join(struct.pack("<IHH", key[1], (3 + n) << 1, n) for n, key in enumerate(named)),
    }
    numbered = {0x8000 + named.index(key) if key in named else key: value for key, value in values.items()}
    return compound_file(properties(numbered, 32) | ({"__nameid_version1.0": names} if named else {}))


def properties(values, header_bytes):
    """The streams of one message, recipient or attachment. `values` are by their property's id."""
    streams, listed = {}, bytes(header_bytes)
    for identifier, value in values.items():
        if type(value) in FIXED:
            kind, layout = FIXED[type(value)]
            number = (value - FIRST_TIME) // timedelta(microseconds=1) * 10 if isinstance(value, datetime) else value
            listed += struct.pack(f"<HHI{layout}", kind, identifier, 6, number)
            continue
        if isinstance(value, list):
            streams |= {f"__substg1.0_{identifier:04X}1102-{n:08X}": each for n, each in enumerate(value)}
            continue
        kind = {str: STRING, bytes: BINARY, EightBit: EIGHT_BIT}[type(value)]
        content = value.encode("utf-16le") if isinstance(value, str) else value
        streams[f"__substg1.0_{identifier:04X}{kind:04X}"] = content
        listed += struct.pack("<HHIQ", kind, identifier, 6, len(content))
    return streams | {"__properties_version1.0": listed}


def compound_file(tree):
    """`tree` has bytes for a stream and a dict for a folder. Each stream has under 4,096 bytes."""
    entries, small, small_index = [], bytearray(), []

    def add(name, content):
        entry = {"name": name, "kind": 1, "next": FREE, "child": FREE, "start": END, "size": 0}
        entries.append(entry)
        if isinstance(content, bytes):
            entry |= {"kind": 2, "start": len(small_index), "size": len(content)}
            small.extend(content + bytes(-len(content) % 64))
            small_index.extend([*range(len(small_index) + 1, len(small) // 64), END])
            return entry
        before, link = entry, "child"
        for child in sorted(content, key=lambda name: (len(name), name.upper())):
            before[link] = len(entries)
            before, link = add(child, content[child]), "next"
        return entry

    add("Root Entry", tree).update(kind=5, start=1, size=len(small))
    directory = b"".join(
        struct.pack("<64sHBB", e["name"].encode("utf-16le"), 2 * len(e["name"]) + 2, e["kind"], 1)
        + struct.pack("<3i36xiQ", FREE, e["next"], e["child"], e["start"], e["size"])
        for e in entries
    )
    body, index, starts = b"", [INDEX], []
    for content in (bytes(small), struct.pack(f"<{len(small_index)}i", *small_index), directory):
        starts.append(len(index))
        body += content + bytes(-len(content) % 512)
        index += [*range(len(index) + 1, len(body) // 512 + 1), END]
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H10x", 62, 3, 0xFFFE, 9, 6)
    header += struct.pack("<9i", 1, starts[2], 0, 4096, starts[1], starts[2] - starts[1], END, 0, 0)
    return header.ljust(512, b"\xff") + struct.pack(f"<{len(index)}i", *index).ljust(512, b"\xff") + body
