"""The table of generated inputs, and what they are made of."""

import random
import zipfile
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import Any, NamedTuple

from PIL import Image

SENTENCE = "The survey team measured the northern boundary again and recorded the result in the field book. "

Generator = Callable[[int], bytes]


class Input(NamedTuple):
    generate: Generator
    extension: str
    count: int
    """The smaller of its two sizes."""


INPUTS: dict[str, Input] = {}


def sized(count: int, extension: str) -> Callable[[Generator], Generator]:
    """Enters a generator in the table, under its name."""

    def enter(generate: Generator) -> Generator:
        INPUTS[generate.__name__.replace("_", "-")] = Input(generate, extension, count)
        return generate

    return enter


def repeated(template: str, count: int) -> str:
    """`{n}` in the template counts from 1."""
    return "".join(template.replace("{n}", str(number)) for number in range(1, count + 1))


def photo(seed: int, width: int = 400, height: int = 300) -> BytesIO:
    """Smooth colour with grain, which compresses much as a photograph does."""
    generator = random.Random(seed)
    colour = Image.frombytes("RGB", (16, 12), generator.randbytes(16 * 12 * 3)).resize((width, height))
    grain = Image.frombytes("RGB", (width, height), generator.randbytes(width * height * 3))
    Image.blend(colour, grain, 0.08).save(encoded := BytesIO(), "JPEG", quality=85)
    encoded.seek(0)
    return encoded


def saved(document: Any) -> bytes:
    document.save(stream := BytesIO())
    return stream.getvalue()


def packed(parts: Mapping[str, str | bytes]) -> bytes:
    with zipfile.ZipFile(stream := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()
