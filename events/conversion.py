"""The output of the step `convert`."""

from docsaga.events.values import File, Value


class Dependencies(Value, frozen=True):
    """What shapes a conversion, as names and values. A plan has today's, and a conversion those that it has used."""

    settings: tuple[tuple[str, str], ...] = ()
    """One that a plan lacks has its default, whose value is empty."""
    engines: tuple[tuple[str, str], ...] = ()
    """What is installed. One that a plan lacks is not judged."""

    def hold_under(self, today: "Dependencies") -> bool:
        settings, engines = dict(today.settings), dict(today.engines)
        return all(settings.get(name, "") == value for name, value in self.settings) and all(
            engines.get(name, value) == value for name, value in self.engines
        )

    def __or__(self, other: "Dependencies") -> "Dependencies":
        """A name may then have two values, which never both hold."""
        settings, engines = {*self.settings, *other.settings}, {*self.engines, *other.engines}
        return Dependencies(tuple(sorted(settings)), tuple(sorted(engines)))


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
    dependencies: Dependencies | None = None
    """None where they are not known: in formats 1 and 2, and for output that was adopted."""
