"""A pipeline's inputs, from files and over AMQP."""

import hashlib
import json
import tracemalloc

import pytest

from docsaga.events.bus import names
from docsaga.settings.catalog import MAX_JSON_INPUT_BYTES
from docsaga.sources.candidates import SourceFile
from docsaga.sources.finding import Finder
from docsaga.sources.folder import FolderSource
from tests.bus.plain_client import PlainClient
from tests.published_schemas import published
from tests.site import Site, eventually
from tests.steps.scene import json_pipeline, line_of, results_of, start_without_log, step

SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}},
    "required": ["name"],
    "additionalProperties": {"type": "integer"},
}
SAVED_ON_WINDOWS = (
    '\ufeff{"name": "Zoë\u2028", "age": 3}\r\n'
    "\r\n"
    '{"name": "cut sho\r\n'
    '{"name": 4711}\r\n'
    "  \t\r\n"
    '{ "age":3, "name":"Zo\\u00eb\\u2028" }\r\n'
    '{"name": "last"}'
)


@pytest.fixture(autouse=True)
def _pipelines(site):
    site.write("person.json", "\ufeff" + json.dumps(SCHEMA))
    greet = {**json_pipeline(echo=step("echo")), "schema": "person.json"}
    site.configure(pipelines={"greet": greet, "files": {"steps": {"look": step("describe_file")}}})


def check_people(site, summaries):
    by_line = {line_of(summary): summary for summary in summaries}
    states = {
        line: summary["error"]["code"] if summary["error"] else summary["state"] for line, summary in by_line.items()
    }
    assert states == {1: "completed", 3: "invalid_input", 4: "invalid_input", 7: "completed"}
    assert "at $.name, type is 'string'" in by_line[4]["error"]["message"]
    assert "4711" not in by_line[4]["error"]["message"]
    assert results_of(site, by_line[1]["id"]) == {"echo": {"name": "Zoë\u2028", "age": 3}}
    return by_line


def read(site, name, content, pipeline="greet"):
    site.write(name, content)
    return list(Finder(site.resources(), pipeline).read(SourceFile(FolderSource(str(site.folder)), name)))


def test_json_lines_run_as_people_save_them_and_a_bad_line_fails_alone(site):
    site.write("people.jsonl", SAVED_ON_WINDOWS)
    by_line = check_people(site, site.json("run", "people.jsonl", "--pipeline", "greet", expect=1))

    site.write("more/one.json", '{\n  "name": "last"\n}\n')
    site.write("more/notes.txt", "not an input")
    (again,) = site.json("submit", "more", "--pipeline", "greet", "--wait")
    assert (again["id"], again["state"]) == (by_line[7]["id"], "completed")


def test_a_pipeline_for_files_takes_any_file_as_it_is(site):
    content = b'{"b": 1,  "a": 2}\n\xff'
    site.write("in/data.json", content)
    (summary,) = site.json("run", "in", "--pipeline", "files")
    name, _, _, size, sha256, given = results_of(site, summary["id"])["look"]
    assert (name, size, sha256, given) == (
        "data.json",
        len(content),
        hashlib.sha256(content).hexdigest(),
        content.hex(),
    )
    assert summary["outputs"] == [] and not (site / "out").exists()


def test_a_client_that_does_not_know_the_pipeline_leaves_a_json_file_as_it_is(site):
    content = b'{"b": 1.10,  "a": 2}'
    (candidate,) = read(site, "data.json", content, "elsewhere")
    assert (candidate.name, candidate.sha256) == ("data.json", hashlib.sha256(content).hexdigest())


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("lines.json", '{"name": "a"}\n{"name": "b"}\n', "ends in .jsonl"),
        ("pretty.jsonl", '{"name":\n', "on one line"),
        ("latin.jsonl", '{"name": "Zoë"}'.encode("latin-1"), "as UTF-8"),
        ("wide.jsonl", '{"name": "a"}\r\n'.encode("utf-16"), "as UTF-8"),
        ("empty.json", "", "not a JSON value"),
        ("nameless.json", "{}", "'name' is a required property"),
        ("keyed.json", '{"name": "a", "ada@example.com": "x"}', "at $.*, type is 'integer'"),
    ],
)
def test_a_bad_input_is_told_what_is_wrong(site, name, content, remedy):
    failures = read(site, name, content)
    assert failures and all(each.error.code == "invalid_input" and remedy in each.error.message for each in failures)


def test_a_line_past_the_limit_fails_alone_and_is_never_held_whole(site):
    content = b'"' + b"x" * 6 * MAX_JSON_INPUT_BYTES + b'"\n{"name": "next"}\n'
    tracemalloc.start()
    large, small = read(site, "large.jsonl", content)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (large.error.code, small.content, small.paths[0][-2:]) == ("too_large", b'{"name":"next"}', ":2")
    assert peak_bytes < len(content)


def test_a_running_system_takes_the_same_inputs_from_submit_and_from_any_amqp_client(distributed):
    site = distributed
    site.start("coordinator")
    start_without_log(site, "worker", "intake", "greet")
    site.write("people.jsonl", SAVED_ON_WINDOWS)
    by_line = check_people(site, site.json("submit", "people.jsonl", "--pipeline", "greet", "--wait", expect=1))
    client = PlainClient(site.environment["DOCSAGA_BROKER_URL"])

    def ask(queue, count, **fields):
        request = {"action": "submit_input", **fields}
        published("submission").validate(request)
        client.call("queue_declare", queue, durable=True)
        client.publish(names.SUBMIT, json.dumps(request), message_id=queue, reply_to=queue)
        eventually(lambda: client.call("queue_declare", queue, passive=True).message_count == count, "the answers")
        answers = {properties.type: json.loads(body) for properties, body in map(client.take, [queue] * count)}
        for answer in answers.values():
            published("outcome").validate(answer)
        return answers

    answers = ask("new", 2, pipeline="greet", input={"name": "Ada"}, id="ada", priority="bulk")
    assert (answers["accepted"]["id"], answers["outcome"]["state"]) == ("ada", "completed")
    assert results_of(site, "ada") == {"echo": {"name": "Ada"}}
    assert ask("same", 2, pipeline="greet", input={"name": "last"})["outcome"]["id"] == by_line[7]["id"]
    for pipeline, code in (("greet", "invalid_input"), ("files", "invalid_input"), ("nowhere", "unknown_pipeline")):
        assert ask(pipeline, 1, pipeline=pipeline, input=[])["refused"]["error"]["code"] == code

    stranger = Site(site.folder.with_name("without settings"))
    stranger.environment["DOCSAGA_BROKER_URL"] = site.environment["DOCSAGA_BROKER_URL"]
    stranger.write("last.json", '\ufeff{ "name": "last" }\r\n')
    assert stranger.json("submit", "last.json", "--pipeline", "greet")[0]["id"] == by_line[7]["id"]
    stranger.write("lines.jsonl", "1\n")
    (refused,) = stranger.json("submit", "lines.jsonl", "--pipeline", "files", expect=1)
    assert "takes a file" in refused["error"]["message"]
