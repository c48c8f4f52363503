"""The Windows code pages that a font's charset or a language stands for."""

BY_FONT_CHARSET = {
    128: 932,
    129: 949,
    134: 936,
    136: 950,
    161: 1253,
    162: 1254,
    163: 1258,
    177: 1255,
    178: 1256,
    186: 1257,
    204: 1251,
    222: 874,
    238: 1250,
    0: 1252,
}
"""By the number that RTF and Word give a font's charset."""
LANGUAGES = {
    874: (0x1E,),
    932: (0x11,),
    949: (0x12,),
    1250: (0x05, 0x0E, 0x15, 0x18, 0x1B, 0x1C, 0x24),
    1251: (0x02, 0x19, 0x22, 0x23, 0x2F),
    1253: (0x08,),
    1254: (0x1F,),
    1255: (0x0D,),
    1256: (0x01, 0x20, 0x29),
    1257: (0x25, 0x26, 0x27),
    1258: (0x2A,),
}
"""The Windows code pages, each with the languages that have no other, by the low bits of their locales."""
WESTERN_LANGUAGES = (0x03, 0x06, 0x07, 0x09, 0x0A, 0x0B, 0x0C, 0x0F, 0x10, 0x13, 0x14, 0x16, 0x1D)
"""Those of Windows-1252."""
US_ENGLISH = 0x0409
"""This locale tells nothing, since Office is used in it all over the world."""
LANGUAGE_BITS = 0x3FF


def of_language(locale: int) -> int:
    """0 if the locale does not tell."""
    language = locale & LANGUAGE_BITS
    western = 1252 if language in WESTERN_LANGUAGES and locale != US_ENGLISH else 0
    return next((page for page, languages in LANGUAGES.items() if language in languages), western)
