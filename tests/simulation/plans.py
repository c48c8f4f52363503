"""Random plans: the default one, with steps of a user's before, beside and after it, or a pipeline of those alone."""

import tempfile
from pathlib import Path

from msgspec.structs import replace

from docsaga.events.plans import Destination, Projection, Retry, Step, Webhook
from docsaga.events.values import CHUNKS_STEP

_MOUNT_POINTS = tempfile.TemporaryDirectory(prefix="docsaga-simulation-")
"""The stores are in memory. An upload worker only looks whether a folder's path exists."""
for _name in "ab":
    Path(_MOUNT_POINTS.name, _name).mkdir()

DESTINATIONS = [Destination(name, name, f"folder:{_MOUNT_POINTS.name}/{name}/") for name in "ab"]
DESTINATIONS.append(Destination("c", "c", "cos://simulated/c/"))
PICTURES_ONLY = Destination("a-pictures", "a-pictures", DESTINATIONS[0].location, omits=("markdown",))


def random_steps(random, *, patient):
    """A patient plan has no deadline, so waiting alone can never fail it."""

    def step(name, worker, **options):
        return Step(
            name,
            worker,
            Retry(random.randint(1, 3), 1, 8),
            timeout_seconds=random.choice((20, 200)),
            deadline_seconds=random.choice((30, 300)) if not patient and random.random() < 0.15 else None,
            window=random.choice((1, 2, 32)),
            bulk=random.random() < 0.2,
            **options,
        )

    def own_steps(prefix, count, earlier):
        steps = []
        for number in range(count):
            before = [*earlier, *steps]
            lists = [f"{each.name}.pictures" for each in before if not each.per_destination]
            lists += [each.name for each in before if each.each and not each.per_destination]
            steps.append(
                step(
                    f"{prefix}{number}",
                    f"{prefix}{number}",
                    after=tuple(each.name for each in before if random.random() < 0.5),
                    each=random.choice(lists) if lists and random.random() < 0.5 else None,
                    undo=random.random() < 0.6,
                    optional=random.random() < 0.35,
                )
            )
        return steps

    kind = random.choices(("default", "extended", "own"), (4, 4, 1))[0]
    if kind == "own":
        return tuple(own_steps("own", random.randint(1, 4), []))
    convert = step("convert", "convert", repeatable=True, splits=True, version="1")
    before = own_steps("before", random.randint(1, 2), [convert]) if kind == "extended" else []
    delivery = {"per_destination": True, "undo": True}
    pictures = step("pictures", "upload", each="convert.pictures", **delivery)
    after = ("pictures", *(each.name for each in before))
    markdown = step("markdown", "upload", each="convert.markdown", after=after, overwrites=True, **delivery)
    steps = [convert, *before, pictures, markdown]
    steps += own_steps("after", random.randint(0, 1) if kind == "extended" else 0, steps)
    return with_chunks_toggled(steps) if random.random() < 0.25 else tuple(steps)


def with_chunks_toggled(steps):
    toggled = []
    has_chunks = any(step.name == CHUNKS_STEP for step in steps)
    for step in (each for each in steps if each.name != CHUNKS_STEP):
        if step.name == "markdown":
            after = tuple(name for name in step.after if name != CHUNKS_STEP)
            toggled += [] if has_chunks else [replace(step, name=CHUNKS_STEP, each="convert.chunks")]
            step = replace(step, after=after if has_chunks else (*after, CHUNKS_STEP))
        toggled.append(step)
    return tuple(toggled)


def random_webhooks(random):
    states = ("completed", "failed", "cancelled", "stuck", "deleted", "waiting")
    return (Webhook("hook", tuple(random.sample(states, 4))),) if random.random() < 0.3 else ()


def random_projection(random):
    return Projection("record", "convert") if random.random() < 0.3 else None
