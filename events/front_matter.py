"""The YAML front matter of a mirror's Markdown. It says which file, content and document the Markdown is of."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated

import msgspec

_FENCE, _END = "---\n", "---\n\n"
# JSON is YAML, apart from these characters, which YAML takes for line breaks or does not allow.
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_BLOCK = re.compile(rb"(?:\xef\xbb\xbf)?---[ \t]*\r?\n(.+?\n)---[ \t]*(?:\r?\n){1,2}", re.S)
_as_json = json.JSONEncoder(ensure_ascii=False).encode

MAX_FRONT_MATTER_BYTES = 2**16
"""It leaves room for what people add, and keeps the parser quick."""
PROPERTIES = ("title", "author", "created", "modified")
"""These fields are text of the document, so `FrontMatter`, which goes into commands, lacks them."""
MAX_PROPERTY_CHARACTERS = 500


class FrontMatter(msgspec.Struct, frozen=True):
    source: str
    sha256: str
    id: str
    revision: Annotated[int, msgspec.Meta(ge=1, lt=10**9)]
    engine: str = ""
    warnings: list[str] = []

    def text(self) -> str:
        return _FENCE + _lines(msgspec.structs.asdict(self)) + _END

    @classmethod
    def read(cls, markdown: bytes) -> "FrontMatter | None":
        """None unless the Markdown has front matter with docsaga's fields. An editor may have rewritten it."""
        fields = {name: value for name, value in _fields(markdown).items() if value or name != "warnings"}
        try:
            return msgspec.convert(fields, cls, strict=False)
        except ValueError:
            return None


def ours(markdown: bytes, document_id: str) -> FrontMatter | None:
    """The one test of whether Markdown in a mirror is this document's. If so, it gives the front matter."""
    fields = FrontMatter.read(markdown)
    return fields if fields and fields.id == document_id else None


def body_of(markdown: bytes) -> bytes:
    match = _BLOCK.match(markdown, 0, MAX_FRONT_MATTER_BYTES)
    return markdown[match.end() :] if match else markdown


def with_properties(front_matter: str, properties: bytes) -> str:
    """`properties` is the JSON that the converter has saved."""
    return front_matter.removesuffix(_END) + _lines(msgspec.json.decode(properties)) + _END


def properties_in(markdown: bytes) -> bytes | None:
    """The JSON that `with_properties` was given. What people have made of a field counts only if it is text."""
    fields = _fields(markdown)
    texts = {name: text for name in PROPERTIES if isinstance(text := fields.get(name), str) and text}
    properties = {
        name: text.encode(errors="replace").decode()[:MAX_PROPERTY_CHARACTERS] for name, text in texts.items()
    }
    return msgspec.json.encode(properties) if properties else None


def _lines(fields: Mapping[str, object]) -> str:
    lines = "".join(f"{name}: {_as_json(value)}\n" for name, value in fields.items())
    return _NOT_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", lines)


def _fields(markdown: bytes) -> Mapping[str, object]:
    match = _BLOCK.match(markdown, 0, MAX_FRONT_MATTER_BYTES)
    return _parsed(match[1]) if match and b"sha256" in match[1] else {}


@lru_cache(64)
def _parsed(block: bytes) -> Mapping[str, object]:
    """The parser takes a millisecond, and one replacement of a file asks about its front matter several times."""
    import yaml

    try:
        # This loader leaves every value as text, so a file that is called `null` or `1e3` keeps its name.
        fields = yaml.load(block.decode(), yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}
