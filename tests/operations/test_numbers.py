import msgspec
import pytest
from msgspec import inspect

from docsaga.errors import UsageError
from docsaga.events.replies import Heartbeat, Presence
from docsaga.events.values import Progress
from docsaga.settings.loader import load_settings
from docsaga.settings.schema import Settings

COUCHDB = {"url": "http://127.0.0.1:1", "username": "u", "password": "p"}
NEEDED = {
    "record": COUCHDB,
    "working": {"type": "couchdb", "database": "d", **COUCHDB},
    "sync": {"any": {"source": "drive"}},
}


def numbers_in(kind, path=()):
    """The path of every number in the settings. `working` stands in for every store."""
    match kind:
        case inspect.IntType() | inspect.FloatType():
            yield path
        case inspect.UnionType():
            for each in kind.types:
                yield from numbers_in(each, path)
        case inspect.DictType() if path[-1] not in ("destinations", "stores"):
            yield from numbers_in(kind.value_type, (*path, "any"))
        case inspect.StructType():
            for field in kind.fields:
                yield from numbers_in(field.type, (*path, field.name))


@pytest.mark.parametrize("path", sorted(set(numbers_in(inspect.type_info(Settings)))), ids=".".join)
def test_every_number_is_bounded_in_the_file_and_in_its_variable(tmp_path, path):
    table = {path[0]: NEEDED[path[0]]} if path[0] in NEEDED else {}
    table |= {"convert": {"chunk_tokenizer": "tokenizer.json"}} if path[-1] == "chunk_tokens" else {}
    (file := tmp_path / "docsaga.toml").write_bytes(msgspec.toml.encode(table))
    variable = "DOCSAGA_" + "__".join(path).upper()
    load_settings(file, {variable: "500" if path[-1].startswith("chunk_") else "5"})
    for value in ("inf", "-inf", "nan", "-1", "1e300", "9" * 30):
        with pytest.raises(UsageError, match=path[-1] + "|" + variable):
            load_settings(file, {variable: value})
    for value in ("inf", "nan", "9" * 30, "9" * 5000) if not table else ():
        file.write_text(f"{'.'.join(path)} = {value}")
        with pytest.raises(UsageError, match=path[-1] + "|digits"):
            load_settings(file, {})


def test_wild_numbers_in_signs_of_life_are_brought_into_range():
    heard = msgspec.json.Decoder(Heartbeat | Presence).decode
    wild = '{"type": "heartbeat", "command_id": "c", "working_seconds": %s, "progress": {"done": -1, "total": 1e308}}'
    assert heard(wild % "-1e308").working_seconds == 0
    assert heard(wild % "1e308").working_seconds == 10**9
    assert heard(wild % "2.5").progress == Progress(0, 2**53)
    assert (
        heard('{"type": "presence", "worker": "w", "instance": "i", "at": -1e308, "concurrency": 1, "busy": 0}').at == 0
    )
