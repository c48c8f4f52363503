"""Turns bytes into text."""

import re

import chardet
import webencodings

from docsaga.participants.convert.notices import Notices, WarningCode

# What editors and spreadsheets save. A short text is easily mistaken for a rare code page, so those are left out.
USUAL_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp874", "cp932", "cp949", "gb18030", "big5hkscs"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("iso8859-1", "koi8-r", "euc_jis_2004", "shift_jis_2004", "euc_kr", "iso2022_jp_2"),
)
PREFERRED_ENCODING, CLOSE_SHARE = "Windows-1252", 0.4
TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
LINE_END = re.compile(r"\r\r?\n|\r")


def decoded(content: bytes, charset: str | None = None, notices: Notices | None = None) -> str:
    """`charset` is what a mail declares. chardet finds a byte-order mark and a web page's own declaration."""
    declared = webencodings.lookup(charset or "")
    text = webencodings.decode(content, declared)[0] if declared else _guessed(content, notices)
    return LINE_END.sub("\n", TERMINAL_COLOUR.sub("", text).replace("\0", ""))


def _guessed(content: bytes, notices: Notices | None) -> str:
    guesses = chardet.detect_all(
        content,
        ignore_threshold=True,
        max_bytes=len(content) + 1,
        include_encodings=USUAL_ENCODINGS,
        prefer_superset=True,
    )
    least = CLOSE_SHARE * guesses[0]["confidence"]
    close = [guess["encoding"] or "utf-8" for guess in guesses if guess["confidence"] >= least]
    # Signs such as £ and ° say nothing of a language, so of the code pages that fit, the commonest goes first.
    readings = (content.decode(each, "replace") for each in sorted(close, key=lambda each: each != PREFERRED_ENCODING))
    text = next(readings)
    if notices and any(other != text for other in readings):
        notices.add(WarningCode.ENCODING_UNSURE)
    return text
