"""Builds an Outlook message."""

import struct

END, FREE, INDEX = -2, -1, -3
STRING, BINARY = 0x1F, 0x102


def properties(values, header_bytes):
    """The streams of one message, recipient or attachment. `values` are strings or bytes, by their property's id."""
    streams, listed = {}, bytes(header_bytes)
    for identifier, value in values.items():
        kind, content = (STRING, value.encode("utf-16le")) if isinstance(value, str) else (BINARY, value)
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
