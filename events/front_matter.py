"""The YAML front matter of a mirror's Markdown. It says which file, content and document the Markdown is of."""

import json
import re
from typing import Annotated

import msgspec

_FENCE = "---\n"
# JSON is YAML, apart from these characters, which YAML takes for line breaks or does not allow.
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_BLOCK = re.compile(rb"(?:\xef\xbb\xbf)?---[ \t]*\r?\n(.+?\n)---[ \t]*(?:\r?\n){1,2}", re.S)

MAX_FRONT_MATTER_BYTES = 2**16
"""It leaves room for what people add, and keeps the parser quick."""


class FrontMatter(msgspec.Struct, frozen=True):
    source: str
    sha256: str
    id: str
    revision: Annotated[int, msgspec.Meta(ge=1, lt=10**9)]
    engine: str = ""
    warnings: list[str] = []

    def text(self) -> str:
        lines = (
            f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in msgspec.structs.asdict(self).items()
        )
        return _FENCE + _NOT_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", "".join(lines)) + _FENCE + "\n"

    @classmethod
    def read(cls, markdown: bytes) -> "FrontMatter | None":
        """None unless the Markdown has front matter with docsaga's fields. An editor may have rewritten it."""
        match = _BLOCK.match(markdown, 0, MAX_FRONT_MATTER_BYTES)
        if match is None or b"sha256" not in match[1]:
            return None
        import yaml

        try:
            # This loader leaves every value as text, so a file that is called `null` or `1e3` keeps its name.
            fields = yaml.load(match[1].decode(), yaml.BaseLoader)
            return msgspec.convert(
                {name: value for name, value in fields.items() if value or name != "warnings"}, cls, strict=False
            )
        except (yaml.YAMLError, AttributeError, ValueError, RecursionError):
            return None


def ours(markdown: bytes, document_id: str) -> FrontMatter | None:
    """The one test of whether Markdown in a mirror is this document's. If so, it gives the front matter."""
    fields = FrontMatter.read(markdown)
    return fields if fields and fields.id == document_id else None


def body_of(markdown: bytes) -> bytes:
    match = _BLOCK.match(markdown, 0, MAX_FRONT_MATTER_BYTES)
    return markdown[match.end() :] if match else markdown
