from itertools import pairwise
from random import Random

import pytest

from docsaga.http.console.diff import changed_lines, matches


def changes(old, new):
    lines = changed_lines("\n\n".join(old), "\n\n".join(new))
    return [(line.kind, line.text) for line in lines if line.kind in ("added", "removed")]


@pytest.mark.parametrize("kinds", [2, 30, 5000])
def test_what_is_paired_is_equal_and_in_order_and_leaves_little_more_than_was_edited(kinds):
    for seed in range(5):
        random = Random(seed)
        old = [str(random.randrange(kinds)) for _ in range(1000)]
        new = list(old)
        for _ in range(10):
            place = random.randrange(len(new))
            new[place : place + random.randrange(2)] = [str(random.randrange(kinds))] * random.randrange(2)
        found = matches(old, new)
        assert all(old[a] == new[b] for a, b in found)
        assert all(a < c and b < d for (a, b), (c, d) in pairwise(found))
        assert len(old) - len(found) <= 20


def test_changes_at_both_ends_of_a_long_text_and_a_moved_line_are_all_that_is_shown():
    rows = [f"| {number} | row |" for number in range(20_000)]
    new = ["First", *rows[1:9000], *rows[9001:], rows[9000], "Last"]
    assert changes(rows, new) == [
        *(("removed", rows[0]), ("added", "First"), ("removed", rows[9000])),
        *(("added", rows[9000]), ("added", "Last")),
    ]
    assert changes(rows, rows) == []


@pytest.mark.parametrize(
    ("old", "new", "marked"),
    [
        ("Pay 1,200.50 within ten days.", "Pay 1,200.60 within ten working days.", ["1,200.60", "working"]),
        ("Total 900", "Total 100", ["100"]),
        ("| a | b | c |", "| a | x y | c |", ["x y"]),
        ("支払いは十日以内", "支払いは五日以内", ["五"]),
        ("Nothing at all is alike", "The words have each been changed", []),
    ],
)
def test_the_words_that_changed_are_marked(old, new, marked):
    pieces = changed_lines(old, new)[1].pieces()
    assert "".join(text for text, _ in pieces) == new
    assert [text for text, has_changed in pieces if has_changed] == marked
