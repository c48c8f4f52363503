"""RTF that hides text without saying so beside it: through a style, or through the mark of a note."""

import pytest

from tests.convert.making import codes, convert

STYLES = (
    rb"{\stylesheet{\fs22 Normal;}{\s1\v Note;}{\s2\sbasedon1 Based;}{\s3\sbasedon1\v0 Shown;}{\s4\fs2 Dust;}"
    rb"{\s5\sbasedon6 One;}{\s6\sbasedon5 Other;}{\*\cs7\additive\v Remark;}{\*\cs8\b Strong;}}"
)


def rtf(body, **settings):
    return convert(rb"{\rtf1\ansi%b%b}" % (STYLES, body), **settings)


@pytest.mark.parametrize(
    "body",
    [
        rb"\pard\plain\s1 Secret\par\pard Text",
        rb"\pard\s2 Secret\par\pard\s3 Text",
        rb"\pard\s4 Secret\par\pard\s5 Text",
        rb"Te{\cs7 Secret}xt",
        rb"Te\cs7 Secret\plain xt",
        rb"\pard\s1 {\cs8 Secret}{\v0 Text}",
        rb"\v0 Text\par\pard\s1 Secret",
        rb"Text{\cs7{\field{\*\fldinst HYPERLINK http://a.invalid/Secret}{\fldrslt Secret}}}",
        rb"Text\par\trowd\cellx9\cellx18\pard\s1\intbl Secret\cell Secret\cell\row",
        rb"Text{\v\super\chftn}{\footnote\pard\plain\chftn Secret}",
        rb"Text{\cs7\chftn}{\*\footnote\pard\plain Secret}",
        rb"Text{\v\super *}{\footnote\ftnalt\pard\plain * Secret}",
        rb"Text{\fs2\chftn}{\footnote Secret}",
        rb"Text{\cs7\chftn{\footnote\pard\plain Secret}}",
    ],
)
def test_what_a_style_or_a_hidden_mark_hides_is_left_out(body):
    conversion = rtf(body)
    assert (conversion.markdown, codes(conversion)) == ("Text\n", ["hidden_content"])


def test_a_note_whose_mark_is_deleted_is_left_out_without_a_warning():
    conversion = rtf(rb"Text{\deleted\chftn}{\footnote Secret}")
    assert (conversion.markdown, conversion.warnings) == ("Text\n", [])


@pytest.mark.parametrize(
    "before",
    [rb"Text{\v Secret}{\super\chftn}", rb"{\v Secret}\par ", rb"Text{\chftn}{\footnote Shallow.{\v Secret}}"],
)
def test_a_note_whose_mark_shows_stays_beside_hidden_text(before):
    assert "Deep." in rtf(before + rb"{\footnote{\v\chftn}Deep.}").markdown


def test_a_style_of_one_point_is_delivered_on_request():
    assert rtf(rb"\pard\s4 Dust", hidden="include").markdown == "Dust\n"
