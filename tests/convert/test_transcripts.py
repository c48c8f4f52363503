"""WebVTT as programs write it, which is looser than what Docling takes."""

import pytest

from tests.convert.making import codes, convert, texts

TIMES = "00:03.000 --> 00:04.000"


def between_two_cues(block):
    text = f"WEBVTT\nKind: captions\n\n00:01.000 --> 00:02.000\nFirst\n\n{block}\n\n00:07.000 --> 00:08.000\nLast\n"
    return convert(text.replace("\n", "\r\n").encode(), name="a.vtt")


@pytest.mark.parametrize(
    ("block", "shown"),
    [
        (f"{TIMES}\nprofit is < 5 percent <inaudible>", ["00:00:03 profit is < 5 percent <inaudible>"]),
        ("00:03.000 --> 00:03.000\nNewts", ["00:00:03 Newts"]),
        ("00:03,000 --> 00:04,000\nNewts", ["00:00:03 Newts"]),
        ("ab-1/12-0\n0:0:3.0 --> 0:0:4.50\n<v Lee, Ann>Newts</v>", ["00:00:03 Lee, Ann: Newts"]),
        (f"{TIMES} align:start\n \nNine<00:00:03.500><c> newts</c>", ["00:00:03 Nine newts"]),
        (f"{TIMES}\n<v Ann>north --> south</v>", ["00:00:03 Ann: north --> south"]),
        (f"{TIMES}\nNOTE the newts", ["00:00:03 NOTE the newts"]),
        (f"{TIMES}\n<i>Nine</i>\nnewts", ["00:00:03 Nine", "newts"]),
        (f"00:05.000 --> 00:06.000\nLater\n{TIMES}\nEarlier", ["00:00:03 Earlier", "00:00:05 Later"]),
        (f"NOTE a SECRET\nremark\n\n{TIMES}\n<i> </i>", []),
    ],
)
def test_a_cue_that_a_player_shows_is_kept(block, shown):
    conversion = between_two_cues(block)
    assert texts(conversion.markdown, "p") == ["00:00:01 First", *shown, "00:00:07 Last"]
    assert conversion.warnings == []


@pytest.mark.parametrize("block", ["soon --> later\nSECRET", "SECRET", f"{TIMES}\n<b><i>SECRET</b></i>"])
def test_a_cue_that_is_lost_is_warned_of_and_not_quoted(block):
    conversion = between_two_cues(block)
    assert texts(conversion.markdown, "p") == ["00:00:01 First", "00:00:07 Last"]
    assert (codes(conversion), "SECRET" in conversion.warnings[0].message) == (["docling_left_out"], False)
