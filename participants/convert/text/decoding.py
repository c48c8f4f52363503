"""Turns bytes into text."""

import re

import chardet
import webencodings

from docsaga.participants.convert.notices import Loss, Notices

# What editors and spreadsheets save. Each rare code page more is one that a short text can be mistaken for.
USUAL_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp874", "cp932", "cp949", "gb18030", "big5hkscs"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("iso8859-1", "koi8-r", "euc_jis_2004", "shift_jis_2004", "euc_kr", "iso2022_jp_2"),
)
COMMONEST, CLOSE_SHARE = "Windows-1252", 0.4
LINE_END = re.compile(r"\r\r?\n|\r")


def decoded(content: bytes, charset: str | None = None, notices: Notices | None = None) -> str:
    """`charset` is what a mail declares. chardet finds a byte-order mark and a web page's own declaration."""
    if declared := webencodings.lookup(charset or ""):
        return LINE_END.sub("\n", webencodings.decode(content, declared)[0])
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
    readings = (content.decode(each, "replace") for each in sorted(close, key=lambda each: each != COMMONEST))
    text = next(readings)
    if notices and any(other != text for other in readings):
        notices.add(Loss.ENCODING_UNSURE)
    return LINE_END.sub("\n", text)
