"""A path as rclone takes it. Its connection string may hold secrets, so only `Address.shown` is ever shown."""

import re
from dataclasses import dataclass, field, replace

from docsaga.participants.intake.naming import digest
from docsaga.sources.source import AddressError

_PARAMETER = re.compile(r""",([\w.]+)(?:=('(?:[^']|'')*'|"(?:[^"]|"")*"|(?!['"])[^,:]*))?""")
_ADDRESS = re.compile(
    rf"(?P<name>:?[\w.+@ -]+)(?P<parameters>(?:{_PARAMETER.pattern})*)(?:,~(?P<tag>[0-9a-f]{{8}}))?:(?P<path>.*)",
    re.DOTALL,
)
_SECRET_NAME = re.compile("pass|secret|token|key|sas_|credential|cookie|header|2fa|otp", re.IGNORECASE)
_SECRET_TEXT = re.compile(
    r"(?<=://)[^/\s]*(?=@)"  # The login in a URL.
    r"|(?<=\?)[\w.%-]+=[^\s\"]*"  # Its query, which may be a signature.
    r"|\b(?:authorization|cookie)\b[\"']?[:=].*"  # A server's error page may quote the request.
    r"|\b(?:basic|bearer|ntlm|negotiate) [\w.~+/=-]{8,}"
    r"|(?:access_token|refresh_token|id_token|secret|(?<!decrypt )password)[\"']?\s*[:=]\s*[\"']?[^\s\"',&]+",
    re.IGNORECASE,
)
_HIDDEN = "***"


@dataclass(frozen=True)
class Address:
    name: str
    """Of a configured remote, or a colon and a kind of remote."""
    parameters: str = field(repr=False)
    """Of the connection string, each with its comma."""
    tag: str
    """It stands for the parameters. Secrets are no part of it, so a new password does not make another source."""
    path: str

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Also takes what `shown` gives."""
        if not (found := _ADDRESS.fullmatch(text)):
            raise AddressError(
                "Write a remote as rclone:REMOTE:PATH, with both colons. `rclone listremotes` names them."
            )
        path = found["path"].rstrip("/") or found["path"][:1]
        # An unquoted value ends at its first colon, so the rest of it and of the secrets would be taken for the path.
        if path.startswith("//") or (found["parameters"] and re.search(r'^"|,\w+=', path)):
            raise AddressError("In a connection string, a value with a colon needs quotes, as in url='https://host'.")
        address = cls(found["name"], found["parameters"], found["tag"] or "", path)
        public = [
            (name, "" if _SECRET_NAME.search(name) else _SECRET_TEXT.sub("", value))
            for name, value in sorted(address.values.items())
        ]
        return replace(address, tag=digest(*public)[:8]) if public else address

    @property
    def values(self) -> dict[str, str]:
        return {name: _unquoted(value) for name, value in _PARAMETER.findall(self.parameters)}

    @property
    def is_complete(self) -> bool:
        """False for one that was parsed from `shown`, and so has lost its parameters."""
        return bool(self.parameters) or not self.tag

    @property
    def for_rclone(self) -> str:
        return f"{self.name}{self.parameters}:{self.path}"

    @property
    def shown(self) -> str:
        """The paths of its files can be appended to it."""
        folder = self.path if self.path in ("", "/") else f"{self.path}/"
        return f"rclone:{self.name}{self.tag and f',~{self.tag}'}:{folder}"

    def without_secrets(self, text: str) -> str:
        """For what rclone says, which may quote a server's answer."""
        secrets = (value for name, value in self.values.items() if _SECRET_NAME.search(name))
        for each in filter(None, (self.parameters, *secrets)):
            text = text.replace(each, _HIDDEN)
        return _SECRET_TEXT.sub(_HIDDEN, text)


def _unquoted(value: str) -> str:
    quote = value[:1]
    return value[1:-1].replace(quote * 2, quote) if quote in ("'", '"') else value
