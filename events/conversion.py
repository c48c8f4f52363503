"""The output of the step `convert`."""

from docsaga.events.values import File, Value

DOCLING_SUFFIX = ".docling.json"


class Converted(Value, frozen=True, omit_defaults=False):
    """References into the working store. Each file's `name` is its path beside the Markdown."""

    markdown: File
    pictures: list[File] = []
    engine: str = ""
    """The name and version of what read the file."""
    chunks: File | None = None
    descriptions: File | None = None
    """JSON: each picture's alt text, by its name."""
    properties: File | None = None
    """JSON: those of `title`, `author`, `created` and `modified` that the file states."""
    docling_json: File | None = None
    """A `DoclingDocument`, which refers to the pictures by their names."""
