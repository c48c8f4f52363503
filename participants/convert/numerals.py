"""Writes a number in each of Word's number formats (ECMA-376, part 1, section 17.18.59)."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine


MAX_NUMBER = 32767
"""Word counts no further. A larger number is written in digits, so that a marker stays short."""
MAX_REPEATS = 30
PADDED = re.compile(r"(0{1,8}1),.*")

LATIN = "abcdefghijklmnopqrstuvwxyz"
RUSSIAN = "абвгдежзиклмнопрстуфхцчшщыэюя"
STEMS, BRANCHES = "甲乙丙丁戊己庚辛壬癸", "子丑寅卯辰巳午未申酉戌亥"
HAN = "〇一二三四五六七八九"

# After the last letter comes the first one twice.
LETTERS: dict[str, Sequence[str]] = {
    "lowerLetter": LATIN,
    "upperLetter": LATIN.upper(),
    "russianLower": RUSSIAN,
    "russianUpper": RUSSIAN.upper(),
    "chicago": "*†‡§",
    "arabicAlpha": "أبتثجحخدذرزسشصضطظعغفقكلمنهوي",
    "arabicAbjad": "أبجدهوزحطيكلمنسعفصقرشتثخذضظغ",
    "hindiVowels": "".join(map(chr, range(0x915, 0x93A))),  # The standard has these two names the wrong way round.
    "hindiConsonants": (*map(chr, range(0x905, 0x915)), "अं", "अः"),
    "thaiLetters": "กขคงจฉชซฌญฎฏฐฑฒณดตถทธนบปผฝพฟภมยรลวศษสหฬอฮ",
    # Word names a custom format by a sample of it.
    "а, й, к, ...": "абвгдежзийклмнопрстуфхцчшщъюя",
    "А, Й, К, ...": "АБВГДЕЖЗИЙКЛМНОПРСТУФХЦЧШЩЪЮЯ",
    "a, ç, ĝ, ...": "abcçdefgğhıijklmnoöprsştuüvyz",
    "A, Ç, Ĝ, ...": "ABCÇDEFGĞHIİJKLMNOÖPRSŞTUÜVYZ",
}
# After the last sign comes the first again.
CYCLES: dict[str, Sequence[str]] = {
    "aiueo": "ｱｲｳｴｵｶｷｸｹｺｻｼｽｾｿﾀﾁﾂﾃﾄﾅﾆﾇﾈﾉﾊﾋﾌﾍﾎﾏﾐﾑﾒﾓﾔﾕﾖﾗﾘﾙﾚﾛﾜｦﾝ",
    "aiueoFullWidth": "アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン",
    "iroha": "ｲﾛﾊﾆﾎﾍﾄﾁﾘﾇﾙｦﾜｶﾖﾀﾚｿﾂﾈﾅﾗﾑｳヰﾉｵｸﾔﾏｹﾌｺｴﾃｱｻｷﾕﾒﾐｼヱﾋﾓｾｽﾝ",
    "irohaFullWidth": (
        "イロハニホヘトチリヌルヲワカヨタレソツネナラムウヰノオクヤマケフコエテアサキユメミシヱヒモセスン"
    ),
    "ganada": "가나다라마바사아자차카타파하",
    "chosung": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "ideographZodiacTraditional": [STEMS[year % 10] + BRANCHES[year % 12] for year in range(60)],
}
# After the last sign come digits.
SIGNS = {
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "decimalEnclosedCircleChinese": "①②③④⑤⑥⑦⑧⑨⑩",
    "decimalEnclosedParen": "⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇",
    "decimalEnclosedFullstop": "⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛",
    "ideographEnclosedCircle": "㈠㈡㈢㈣㈤㈥㈦㈧㈨㈩",
    "ideographTraditional": STEMS,
    "ideographZodiac": BRANCHES,
}
DIGITS = {
    **dict.fromkeys(["decimalFullWidth", "decimalFullWidth2"], "０１２３４５６７８９"),
    **dict.fromkeys(["ideographDigital", "japaneseDigitalTenThousand"], HAN),
    "taiwaneseDigital": f"○{HAN[1:]}",
    "koreanDigital": "영일이삼사오육칠팔구",
    "koreanDigital2": f"零{HAN[1:]}",
    "hindiNumbers": "०१२३४५६७८९",
    "thaiNumbers": "๐๑๒๓๔๕๖๗๘๙",
}
# The language and the rule of the Unicode CLDR that spell a number so.
SPELLINGS = {
    **dict.fromkeys(["chineseCounting", "chineseCountingThousand"], ("zh", "numbering")),
    **dict.fromkeys(["taiwaneseCounting", "taiwaneseCountingThousand"], ("zh_Hant", "numbering")),
    "chineseLegalSimplified": ("zh", "cardinal-financial"),
    "ideographLegalTraditional": ("zh_Hant", "cardinal-financial"),
    "japaneseCounting": ("ja", "numbering"),
    "japaneseLegal": ("ja", "cardinal-financial"),
    "koreanCounting": ("ko", "cardinal-sinokorean"),
    "koreanLegal": ("ko", "cardinal-native"),
    "hindiCounting": ("hi", "numbering"),
    "thaiCounting": ("th", "numbering"),
    "bahtText": ("th", "numbering"),
    "vietnameseCounting": ("vi", "numbering"),
}
TEMPLATES = {"none": "", "bullet": "", "decimalZero": "{:02}", "hex": "{:X}", "numberInDash": "- {} -"}
ORDINAL_ENDINGS = {"nl": "e", "fr": "e", "es": "º", "pt": "º", "it": "°", "ru": "-й", "uk": "-й", "el": "ο"}

# Signs whose values are added up.
PLACE_VALUES = [digit * power for power in (1, 10, 100) for digit in range(1, 10)]
ROMAN = {1: "I", 4: "IV", 5: "V", 9: "IX", 10: "X", 40: "XL", 50: "L", 90: "XC"}
ROMAN |= {100: "C", 400: "CD", 500: "D", 900: "CM", 1000: "M"}
HEBREW = "אבגדהוזחטיכלמנסעפצקרשת"
GREEK = dict(zip(PLACE_VALUES, [*"αβγδε", "στ", *"ζηθικλμνξοπϟρστυφχψωϡ"], strict=True))
SUMS = {
    "upperRoman": ROMAN,
    "lowerRoman": {value: sign.lower() for value, sign in ROMAN.items()},
    "hebrew1": dict(zip(PLACE_VALUES, HEBREW, strict=False)),
    "α, β, γ, ...": GREEK,
    "Α, Β, Γ, ...": {value: sign.upper() for value, sign in GREEK.items()},
}


def numeral(number: int, number_format: str, language: str) -> str:
    """`language`, such as "en", is for the formats that use words. A format that is not known gives digits."""
    if number_format in TEMPLATES:
        return TEMPLATES[number_format].format(number)
    if padded := PADDED.fullmatch(number_format):
        return str(number).zfill(len(padded[1]))
    if number_format in DIGITS:
        return str(number).translate(str.maketrans("0123456789", DIGITS[number_format]))
    if number_format == "decimal" or not 0 < number <= MAX_NUMBER:
        return str(number)
    return _in_signs(number, number_format) or _in_words(number, number_format, language) or str(number)


def _in_signs(number: int, number_format: str) -> str:
    if letters := LETTERS.get(number_format):
        rounds, index = divmod(number - 1, len(letters))
        return letters[index] * (rounds % MAX_REPEATS + 1)
    if cycle := CYCLES.get(number_format):
        return cycle[(number - 1) % len(cycle)]
    if number_format == "hebrew2":
        rounds, index = divmod(number - 1, len(HEBREW))
        return HEBREW[-1] * (rounds % MAX_REPEATS) + HEBREW[index]
    if signs := SUMS.get(number_format):
        written = ""
        for value in sorted(signs, reverse=True):
            times, number = divmod(number, value)
            written += signs[value] * times
        return written.replace("יה", "טו").replace("יו", "טז")  # Hebrew writes 15 and 16 as 9 + 6 and 9 + 7.
    return SIGNS.get(number_format, "")[number - 1 : number]


def _in_words(number: int, number_format: str, language: str) -> str:
    if number_format in SPELLINGS:
        return _spelled(number, *SPELLINGS[number_format])
    if number_format in ("cardinalText", "dollarText"):
        return _spelled(number, language, "numbering").capitalize()
    if number_format == "ordinalText":
        return (_spelled(number, language, "ordinal-masculine") or _spelled(number, language, "ordinal")).capitalize()
    if number_format != "ordinal":
        return ""
    if language == "en":
        return f"{number}{_spelled(number, 'en', 'ordinal')[-2:]}"
    return "1er" if (language, number) == ("fr", 1) else f"{number}{ORDINAL_ENDINGS.get(language, '.')}"


def _spelled(number: int, language: str, rule: str) -> str:
    """Empty if the language has no such rule."""
    from unicode_rbnf.engine import RbnfError

    try:
        engine = _engine(language)
        return engine.format_number(number, ruleset_names=[f"spellout-{rule}"]).text if engine else ""
    except RbnfError:
        return ""


@lru_cache(16)
def _engine(language: str) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(language) if language in RbnfEngine.get_supported_languages() else None
