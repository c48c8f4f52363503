"""The features that stand within a line: formats, symbols, links, changes, notes and fields."""

from benchmarks.fidelity.features import (
    ESCAPED_LOOKALIKE,
    LOOKALIKE,
    Expected,
    Words,
    exactly,
)
from benchmarks.fidelity.texts.document import NAMESPACES, PART_TYPE, Text, field, run
from docsaga.participants.convert.office import markup

CHANGE = 'w:author="Ada" w:date="2021-03-04T09:30:00Z"'


def _inline(text: Text, words: Words, saved: str, shown: str, never: tuple[str, ...] = ()) -> Expected:
    """Something in the middle of a line."""
    before, after = words.phrase(), words.one()
    text.add(f"{before} ", saved, f" {after}.")
    return exactly(f"{before} {shown} {after}.".replace("  ", " "), never=never)


def _formatted(text: Text, words: Words, properties: str, shown: str) -> Expected:
    word = words.one()
    return _inline(text, words, run(word, properties), shown.format(word))


def bold(text: Text, words: Words) -> Expected:
    return _formatted(text, words, "<w:b/>", "**{}**")


def italic(text: Text, words: Words) -> Expected:
    return _formatted(text, words, "<w:i/>", "*{}*")


def underlined(text: Text, words: Words) -> Expected:
    return _formatted(text, words, '<w:color w:val="800000"/><w:u w:val="single"/>', "{}")


def struck(text: Text, words: Words) -> Expected:
    return _formatted(text, words, "<w:strike/>", "~~{}~~")


def struck_twice(text: Text, words: Words) -> Expected:
    return _formatted(text, words, "<w:dstrike/>", "~~{}~~")


def superscript(text: Text, words: Words) -> Expected:
    return _inline(text, words, run("10") + run("4", '<w:vertAlign w:val="superscript"/>'), "10<sup>4</sup>")


def subscript(text: Text, words: Words) -> Expected:
    return _inline(text, words, run("CO") + run("2", '<w:vertAlign w:val="subscript"/>'), "CO<sub>2</sub>")


def raised_by_a_distance(text: Text, words: Words) -> Expected:
    return _inline(text, words, run("10") + run("6", '<w:position w:val="8"/><w:sz w:val="16"/>'), "10<sup>6</sup>")


def symbol_font(text: Text, words: Words) -> Expected:
    return _inline(
        text, words, run("5 ") + run("m", '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>') + run("g"), "5 μg"
    )


def wingdings(text: Text, words: Words) -> Expected:
    return _inline(text, words, '<w:r><w:sym w:font="Wingdings" w:char="F0FC"/></w:r>', "✓")


def symbol_field(text: Text, words: Words) -> Expected:
    return _inline(text, words, field(r'SYMBOL 179 \f "Symbol" \s 11'), "≥")


def other_scripts(text: Text, words: Words) -> Expected:
    return _inline(text, words, run(shown := "Пруд, λίμνη, źródło, “12 €” – ½"), shown)


def markup_lookalikes(text: Text, words: Words) -> Expected:
    return _inline(text, words, run(LOOKALIKE), ESCAPED_LOOKALIKE)


def link(text: Text, words: Words) -> Expected:
    label, address = words.one(), f"https://example.org/{words.one()}?a=1"
    identifier = text.document.part.relate_to(address, f"{markup.R[1:-1]}/hyperlink", is_external=True)
    return _inline(text, words, f'<w:hyperlink r:id="{identifier}">{run(label)}</w:hyperlink>', f"[{label}]({address})")


def internal_link(text: Text, words: Words) -> Expected:
    target = '<w:bookmarkStart w:id="1" w:name="here"/><w:bookmarkEnd w:id="1"/>'
    return _inline(
        text, words, f'{target}<w:hyperlink w:anchor="here">{run(label := words.one())}</w:hyperlink>', label
    )


def hidden_text(text: Text, words: Words) -> Expected:
    return _inline(text, words, run(secret := words.one(), "<w:vanish/>"), "", never=(secret,))


def tracked_changes(text: Text, words: Words) -> Expected:
    old, new = words.some(2)
    saved = f'<w:del w:id="900" {CHANGE}><w:r><w:delText>{old}</w:delText></w:r></w:del>'
    return _inline(text, words, f'{saved}<w:ins w:id="901" {CHANGE}>{run(new)}</w:ins>', new, never=(old,))


def _note(text: Text, words: Words, kind: str) -> Expected:
    mark, note = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr>{}</w:r>'.format, words.sentence()
    separators = "".join(
        f'<w:{kind} w:type="{name}" w:id="{number}"><w:p><w:r><w:{name}/></w:r></w:p></w:{kind}>'
        for number, name in enumerate(("separator", "continuationSeparator"))
    )
    notes = f'{separators}<w:{kind} w:id="2"><w:p>{mark(f"<w:{kind}Ref/>")}{run(f" {note}")}</w:p></w:{kind}>'
    content = f"<w:{kind}s {NAMESPACES}>{notes}</w:{kind}s>".encode()
    text.part(f"{kind}s.xml", f"{kind}s", PART_TYPE.format(f"wordprocessingml.{kind}s"), content)
    return _inline(text, words, run("word") + mark(f'<w:{kind}Reference w:id="2"/>'), f"word[^{note}]")


def footnote(text: Text, words: Words) -> Expected:
    return _note(text, words, "footnote")


def endnote(text: Text, words: Words) -> Expected:
    return _note(text, words, "endnote")


def comment(text: Text, words: Words) -> Expected:
    paragraph = text.add(sentence := words.sentence())
    text.document.add_comment(paragraph.runs, remark := words.sentence(), "Ada")._comment_elm.attrib.pop(
        f"{markup.W}date"
    )
    return exactly(f"{sentence}[^Ada: {remark}]")


def check_boxes(text: Text, words: Words) -> Expected:
    box = '<w:checkBox><w:sizeAuto/><w:default w:val="0"/>{}</w:checkBox>'.format
    saved = field("FORMCHECKBOX", box("<w:checked/>")) + run(" yes ") + field("FORMCHECKBOX", box("")) + run(" no")
    return _inline(text, words, saved, "☒ yes ☐ no")


def drop_down_list(text: Text, words: Words) -> Expected:
    first, chosen, last = words.some(3)
    entries = "".join(f'<w:listEntry w:val="{each}"/>' for each in (first, chosen, last))
    saved = field("FORMDROPDOWN", f'<w:ddList><w:result w:val="1"/>{entries}</w:ddList>')
    return _inline(text, words, saved, chosen, never=(first, last))


def text_field(text: Text, words: Words) -> Expected:
    return _inline(text, words, field("FORMTEXT", "<w:textInput/>", typed := words.one()), typed)


def content_control(text: Text, words: Words) -> Expected:
    other, chosen = words.some(2)
    entries = "".join(f'<w:listItem w:displayText="{each}" w:value="{each}"/>' for each in (other, chosen))
    saved = f"<w:sdtPr><w:dropDownList>{entries}</w:dropDownList></w:sdtPr><w:sdtContent>{run(chosen)}</w:sdtContent>"
    return _inline(text, words, f"<w:sdt>{saved}</w:sdt>", chosen, never=(other,))


def macro_button(text: Text, words: Words) -> Expected:
    return _inline(text, words, field(f"MACROBUTTON NoMacro {(caption := words.phrase())}"), caption)


def ruby(text: Text, words: Words) -> Expected:
    base, reading = words.some(2)
    sizes = '<w:rubyAlign w:val="center"/><w:hps w:val="10"/><w:hpsRaise w:val="20"/><w:hpsBaseText w:val="22"/>'
    parts = f"<w:rubyPr>{sizes}</w:rubyPr><w:rt>{run(reading)}</w:rt><w:rubyBase>{run(base)}</w:rubyBase>"
    return _inline(text, words, f"<w:r><w:ruby>{parts}</w:ruby></w:r>", f"{base}({reading})")


def equation(text: Text, words: Words) -> Expected:
    parts = "<m:num><m:r><m:t>a</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den>"
    return _inline(text, words, f"<m:oMath><m:f>{parts}</m:f></m:oMath>", r"$\frac{a}{2}$")
