"""Turns bytes into text."""

import codecs
import re

import chardet
import webencodings

from docsaga.participants.convert.notices import Notices, WarningCode

# What editors and spreadsheets save. A short text is easily mistaken for a rare code page, so those are left out.
USUAL_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("iso8859-1", "koi8-r", "euc_jis_2004", "shift_jis_2004", "euc_kr", "iso2022_jp_2"),
)
MAIL_CHARSETS = frozenset(
    {"utf-7", "iso-2022-kr", "hz-gb-2312", "cp874", "cp932", "cp936", "cp949", "cp950"}
    | {f"{prefix}{number}" for prefix in ("cp", "ibm") for number in (437, 850, 852)}
)
"""Mail has these, although browsers do not."""
PAGE_DECLARATION = re.compile(rb"(?:charset|encoding)\s*=\s*[\"']?((?:iso|koi|ibm|cp|mac|x-mac|latin)[\w-]+)", re.I)
DECLARATION_BYTES = 4096
"""As far as chardet looks for a page's declaration."""
CLOSE_SHARE = 0.4
"""A guess with this share of the best one's confidence may as well be the right one."""
COMMONEST, SLIGHT_BYTES = "Windows-1252", 2
"""So few bytes outside ASCII never rule this encoding out, however sure chardet is of another."""
ASCII_BYTES = bytes(range(128))
TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
LINE_END = re.compile(r"\r\r?\n|\r")


def decoded(content: bytes, charset: str | None = None, notices: Notices | None = None) -> str:
    """`charset` is what a mail declares. chardet finds a byte-order mark and a web page's own declaration."""
    declared = _named((charset or "").strip().lower())
    text, is_sure = (webencodings.decode(content, declared)[0], True) if declared else _detected(content)
    if notices and (not is_sure or text.count("\ufffd") > content.count("\ufffd".encode())):
        notices.add(WarningCode.ENCODING_UNSURE)
    return LINE_END.sub("\n", TERMINAL_COLOUR.sub("", text).replace("\0", ""))


def _named(charset: str) -> webencodings.Encoding | None:
    """ASCII says nothing, since programs declare it whatever they send."""
    if charset in MAIL_CHARSETS:
        return webencodings.Encoding(charset, codecs.lookup(charset))
    named = None if "ascii" in charset else webencodings.lookup(charset)
    # The Encoding Standard reads GBK with the decoder of its superset.
    return webencodings.lookup("gb18030") if named and named.name == "gbk" else named


def _detected(content: bytes) -> tuple[str, bool]:
    """The text in chardet's first guess, and whether the guesses that come close agree with it."""
    named = (webencodings.lookup(label.decode()) for label in PAGE_DECLARATION.findall(content, 0, DECLARATION_BYTES))
    encodings = [*USUAL_ENCODINGS, *(each.codec_info.name for each in named if each and each.name != "replacement")]
    guesses = chardet.detect_all(
        content, ignore_threshold=True, max_bytes=len(content) + 1, include_encodings=encodings, prefer_superset=True
    )
    is_slight = len(content.translate(None, ASCII_BYTES)) <= SLIGHT_BYTES
    least = CLOSE_SHARE * guesses[0]["confidence"]
    close = (each for each in guesses if each["confidence"] >= least or (is_slight and each["encoding"] == COMMONEST))
    readings = (content.decode(guess["encoding"] or "utf-8", "replace") for guess in close)
    text = next(readings)
    return text, all(other == text for other in readings)
