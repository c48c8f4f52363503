"""The documents of a seed, each with its story: what its client will do, in order.

`renew` submits the file again with `reconvert`. `approve` and `reject` are signals, and with `~N` only for revision N.
`settle` waits until the document is at rest, `prune` until it is pruned, and `annotate` puts someone else's files
among its output. `forget` is a delete that also forgets the document.
"""

import random
from itertools import pairwise
from typing import NamedTuple

from tests.chaos.files import POISONOUS, UNDELIVERABLE, UNREVISABLE, File, make_file

NO_REQUESTS = ("settle", "prune", "annotate")


class _Group(NamedTuple):
    weight: float
    pipeline: str
    kinds: dict[str, int]
    stories: dict[str, int]


_GROUPS = [
    _Group(
        78,
        "default",
        {"docx": 44, "xlsx": 22, "pptx": 22, "pdf": 4, "empty": 1, "corrupt": 3, UNDELIVERABLE: 4},
        {
            "submit": 50,
            "submit reconvert": 8,
            "submit reconvert delete": 3,
            "submit cancel": 7,
            "submit cancel retry": 8,
            "submit delete": 6,
            "submit cancel retry delete": 3,
            "submit delete submit": 4,
            "submit settle prune renew": 5,
            "submit settle prune reconvert": 2,
            "submit settle annotate delete": 4,
            "submit forget": 3,
            "submit settle reconvert forget": 2,
            "submit settle prune delete forget": 2,
        },
    ),
    _Group(
        7,
        "default",
        {UNREVISABLE: 1},
        {"submit reconvert": 3, "submit renew retry": 2, "submit renew delete": 1, "submit settle prune renew": 4},
    ),
    _Group(
        12,
        "reviewed",
        {"docx": 3, "xlsx": 1},
        {
            "submit settle approve~1": 3,
            "submit approve approve": 3,
            "submit settle approve reject": 1,
            "submit settle reject": 1,
            "submit settle cancel approve": 1,
            "submit settle delete": 1,
            "submit settle reconvert approve~1 approve~2": 2,
            "submit approve settle renew approve~1 reject~2": 2,
            "submit approve settle renew settle approve": 1,
            "submit approve settle renew settle cancel": 1,
        },
    ),
    _Group(2.5, "fragile", {"docx": 1}, {"submit": 1}),
    _Group(0.5, "fragile", {POISONOUS: 1}, {"submit": 1}),
]


class Document(NamedTuple):
    id: str
    name: str
    pipeline: str
    file: File
    story: list[tuple[str, float]]
    """Each action, and the pause before it."""


def documents(seed, count):
    """Every story is told at least once, so that a short run lacks nothing."""
    chance = random.Random(f"documents {seed}")
    spare = max(0, count - sum(len(group.stories) for group in _GROUPS))
    drawn = chance.choices(_GROUPS, [group.weight for group in _GROUPS], k=spare)
    plots = []
    for group in _GROUPS:
        size = len(group.stories) + drawn.count(group)
        pairs = zip(draw(chance, group.kinds, size), draw(chance, group.stories, size), strict=True)
        plots += ((group.pipeline, *pair) for pair in pairs)
    chance.shuffle(plots)
    return [_document(chance, number, *plot) for number, plot in enumerate(plots)]


def draw(chance, weights, count):
    """Each at least once."""
    drawn = [*weights, *chance.choices(list(weights), list(weights.values()), k=count)][:count]
    return chance.sample(drawn, count)


def _document(chance, number, pipeline, kind, actions):
    extension = kind if kind in ("xlsx", "pptx", "pdf") else "docx"
    story = [
        (action, 0 if before in NO_REQUESTS else chance.choice((0, 0.3, 1, 3)) * (3 if action == "retry" else 1))
        for before, action in pairwise(["settle", *actions.split()])
    ]
    # Names repeat, as they do in life. One that is to be forgotten does not, so that the checker can look for it.
    name = f"private {number:05}.{extension}" if "forget" in actions else f"report {number % 7}.{extension}"
    return Document(f"d{number:05}-{kind}", name, pipeline, make_file(chance, extension, kind), story)
