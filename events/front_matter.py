"""The YAML front matter of a mirror's Markdown. It says which file, content and document the Markdown is of."""

import json
import re

import msgspec

_FENCE = "---\n"
# JSON is YAML, apart from these characters, which YAML takes for line breaks or does not allow.
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class FrontMatter(msgspec.Struct, frozen=True):
    source: str
    sha256: str
    id: str
    revision: int
    engine: str
    warnings: list[str]

    def text(self) -> str:
        lines = (
            f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in msgspec.structs.asdict(self).items()
        )
        return _FENCE + _NOT_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", "".join(lines)) + _FENCE + "\n"

    @classmethod
    def read(cls, markdown: bytes) -> "FrontMatter | None":
        """None unless the Markdown starts with front matter that docsaga wrote."""
        match = re.match(rb"(?:\xef\xbb\xbf)?---\r?\n((?:\w+: .*\n){1,20})---\r?\n", markdown)
        if match is None:
            return None
        try:
            pairs = (line.decode().partition(": ") for line in match[1].splitlines())
            return msgspec.convert(
                {name: json.loads(value) for name, _, value in pairs if name in cls.__struct_fields__}, cls
            )
        except (ValueError, RecursionError):
            return None
