"""LaTeX without what Docling gets wrong: text that TeX skips, merged cells and links. Nothing is expanded or run."""

import re
from dataclasses import dataclass

from docsaga.participants.convert.context import Context
from docsaga.participants.convert.grids import is_label
from docsaga.participants.convert.notices import WarningCode

LITERAL = (
    r"%[^\n]*"
    r"|\\verb\*?(?P<delimiter>[^a-zA-Z\s*])[^\n]*?(?:(?P=delimiter)|$)"
    r"|\\begin\{(?P<listing>[vV]erbatim\*?|lstlisting|minted)\}.*?(?:\\end\{(?P=listing)\}|\Z)"
)
"""Comments, and text in which a backslash or a per cent sign means nothing."""
ADDRESS = r"\\(?P<link>url|href)\s*(?:\[[^\[\]]*\])?\{(?P<address>[^{}\n]*)\}"
CONDITION_TOKEN = re.compile(
    rf"{LITERAL}|{ADDRESS}"
    r"|(?P<comment>\\begin\s*\{comment\}.*?(?:\\end\s*\{comment\}|\Z))"
    r"|\\newif\s*\\(?P<new>if[a-zA-Z@]+)"
    r"|\\let\s*\\(?P<alias>[a-zA-Z@]+)\s*=?\s*\\(?P<meaning>[a-zA-Z@]+)"
    r"|\\begin\s*\{(?P<body>document)\}"
    r"|\\(?P<command>if ?0(?=\s)|[a-zA-Z@]+)|\\.|(?P<brace>[{}])",
    re.DOTALL | re.MULTILINE,
)
REWRITE_TOKEN = re.compile(
    rf"{LITERAL}|{ADDRESS}|\\(?P<command>[a-zA-Z@]+)|\\.|(?P<brace>[{{}}])", re.DOTALL | re.MULTILINE
)
ARGUMENT_START = re.compile(r"(?:\s|\[[^\[\]]*\])*+(?:(\{)|[*\w])")
ARGUMENT_COUNTS = {
    "url": 0,
    "href": 1,
    "multicolumn": 3,
    "multirow": 3,
    "phantom": 1,
    "hphantom": 1,
    "vphantom": 1,
    "verbatiminput": 1,
    "lstinputlisting": 1,
    "inputminted": 2,
}
MAX_COLUMN_SPAN = 100
"""More than fit on a page."""
MAX_NESTING = 3
"""Of commands that are rewritten: a link in a `\\multirow` in a `\\multicolumn`."""


def normalised(text: str, context: Context) -> str:
    return _rewritten(_Conditionals(text, context).shown(), context, MAX_NESTING)


@dataclass
class _Branch:
    is_taken: bool | None
    """None if only TeX can tell."""
    start: int
    is_skipped: bool
    """Whether a branch around it is not taken."""


class _Conditionals:
    """Finds the `comment` environments, and the branches that `\\iffalse` or a `\\newif` switch turns off."""

    def __init__(self, text: str, context: Context) -> None:
        self._text, self._context = text, context
        self._values: dict[str, bool | None] = {"iftrue": True, "iffalse": False, "if0": False, "if 0": False}
        self._open: list[_Branch] = []
        self._skipped: list[tuple[int, int]] = []
        self._brace_depth = 0
        self._is_preamble = "\\begin{document}" in text
        self._is_unsure = False

    def shown(self) -> str:
        for token in CONDITION_TOKEN.finditer(self._text):
            self._read(token)
        context, text = self._context, self._text
        if context.omits(self._is_unsure or any(branch.is_taken is False for branch in self._open)):
            context.notices.add(WarningCode.HIDDEN_CONTENT_KEPT)
        if not context.omits(bool(self._skipped)):
            return text
        pieces, position = [], 0
        for start, end in self._skipped:
            pieces.append(text[position:start])
            position = end
        if position > text.find("\\begin{document}"):  # Nobody sees the preamble anyway.
            context.notices.add(WarningCode.HIDDEN_CONTENT)
        return "".join([*pieces, text[position:]])

    def _read(self, token: re.Match[str]) -> None:
        name, top = token["command"] or "", self._open[-1] if self._open else None
        is_skipped = top is not None and (top.is_skipped or top.is_taken is False)
        if top and name in ("else", "fi"):
            self._open.pop()
            if top.is_taken is False and not top.is_skipped:
                self._skipped.append((top.start, token.start()))
            if name == "else":
                self._open.append(
                    _Branch(None if top.is_taken is None else not top.is_taken, token.end(), top.is_skipped)
                )
        elif name.startswith("if") and name != "iff":
            self._open_branch(token, is_skipped)
        elif is_skipped:
            return
        elif token["comment"]:
            self._skipped.append(token.span())
        elif token["body"]:
            self._is_preamble = False
        elif token["brace"]:
            self._brace_depth += 1 if token["brace"] == "{" else -1
        elif token["new"]:
            self._values[token["new"]] = False
        elif token["alias"] and token["meaning"] in self._values:
            self._set(token["alias"], self._values[token["meaning"]])
        elif (switch := re.fullmatch("(.+)(true|false)", name)) and f"if{switch[1]}" in self._values:
            self._set(f"if{switch[1]}", switch[2] == "true")

    def _open_branch(self, token: re.Match[str], is_skipped: bool) -> None:
        name = token["command"]
        value = self._values.get(name)
        if self._is_preamble and self._brace_depth and name not in ("iftrue", "iffalse"):
            value = None  # It is in a definition, and the switch may change before that is used.
        if value is None and not is_skipped:
            self._is_unsure |= name in self._values or not self._is_preamble
        # One that takes its branches in braces, such as `\ifthenelse`, has no `\fi`.
        if name in self._values or not self._text[token.end() : token.end() + 2].lstrip().startswith("{"):
            self._open.append(_Branch(value, token.start(), is_skipped))

    def _set(self, name: str, value: bool | None) -> None:
        is_certain = not self._brace_depth and (not self._open or self._open[-1].is_taken)
        self._values[name] = value if is_certain else None


def _rewritten(text: str, context: Context, nesting: int) -> str:
    pieces, position = [], 0
    closing = _closing_braces(text)
    for token in REWRITE_TOKEN.finditer(text) if nesting else ():
        count = ARGUMENT_COUNTS.get(token["link"] or token["command"])
        if count is not None and token.start() >= position and token["command"] not in ("url", "href"):
            arguments, end = _arguments(text, token.end(), count, closing)
            if len(arguments) == count:
                arguments = [_rewritten(each, context, nesting - 1) for each in arguments]
                replacement = (
                    _link(token["address"], *arguments)
                    if token["link"]
                    else _replacement(token["command"], arguments, context)
                )
                pieces += [text[position : token.start()], replacement]
                position = end
    return "".join([*pieces, text[position:]])


def _link(address: str, label: str = "") -> str:
    """Docling would give a link as Markdown's source, and take a per cent sign in its address for a comment."""
    if re.search(r"\\[a-zA-Z]", address):  # A macro makes the address.
        shown = address
    else:
        shown = "\\verb|{}|".format(re.sub(r"\\(?=[#%&_~])", "", address).replace("|", "%7C"))
    return shown if label in ("", address, shown) else f"{{{label}}} ({shown})"


def _replacement(name: str, arguments: list[str], context: Context) -> str:
    content = f"{{{arguments[-1]}}}"
    if name == "multicolumn":
        span = arguments[0].strip()
        further = min(int(span), MAX_COLUMN_SPAN) - 1 if re.fullmatch(r"\d{1,9}", span) else 0
        return content + f" & {content if is_label(content) else ''}" * further
    if name == "multirow":
        return content
    if name.endswith("phantom"):  # It only takes up room.
        return "{}" if context.omits(True) else content
    context.notices.add(WarningCode.DOCLING_LEFT_OUT, "other files that it includes")
    return ""


def _closing_braces(text: str) -> dict[int, int]:
    """By the position of each opening brace."""
    opened, closing = [], {}
    for token in REWRITE_TOKEN.finditer(text):
        if token["brace"] == "{":
            opened.append(token.start())
        elif token["brace"] and opened:
            closing[opened.pop()] = token.start()
    return closing


def _arguments(text: str, position: int, count: int, closing: dict[int, int]) -> tuple[list[str], int]:
    """Up to `count` arguments, without the optional ones, and where they end."""
    arguments: list[str] = []
    while len(arguments) < count and (start := ARGUMENT_START.match(text, position)):
        if not start[1]:
            arguments.append(start[0][-1])
            position = start.end()
        elif (end := closing.get(start.start(1))) is not None:
            arguments.append(text[start.end() : end])
            position = end + 1
        else:
            break
    return arguments, position
