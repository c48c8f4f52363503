"""Sets a site up with the handlers of handlers.py, and looks at what they and the log have seen."""

import json
import re
from contextlib import closing
from pathlib import Path

from docsaga.events.log.database import Database
from docsaga.migrations.runner import migrate
from docsaga.reports.results import read_results
from tests.site import PROJECT

HANDLERS = Path(__file__).with_name("handlers.py")


def step(function, *, undo=None, **settings):
    undoing = {"undo": f"{HANDLERS}:{undo}"} if undo else {}
    return {"handler": f"{HANDLERS}:{function}", "retry_delay_seconds": 0.01, "concurrency": 1, **undoing, **settings}


def json_pipeline(**steps):
    return {"input": "json", "steps": steps}


def write_lines(site, name, values):
    return site.write(name, "".join(json.dumps(value) + "\n" for value in values))


def run_each(site, pipeline, inputs, *, expect):
    """The summary of each input, by its `name`."""
    write_lines(site, "inputs.jsonl", inputs)
    summaries = site.json("run", "inputs.jsonl", "--pipeline", pipeline, expect=expect)
    return {inputs[line_of(summary) - 1]["name"]: summary for summary in summaries}


def line_of(summary):
    return int(summary["sources"][0].rpartition(":")[2])


def journal(site, **wanted):
    """What the handlers noted, in order. A line that is still being written is left out."""
    path = site / "journal.jsonl"
    entries = map(json.loads, path.read_text().split("\n")[:-1] if path.exists() else ())
    return [entry for entry in entries if all(entry.get(key) == value for key, value in wanted.items())]


def events_of(site, saga_id, kind=object):
    with closing(site.resources()) as resources:
        return [event for event in resources.reader.events(saga_id) if isinstance(event, kind)]


def results_of(site, saga_id):
    with closing(site.resources()) as resources:
        return read_results(resources, resources.load(saga_id))


def put_on_servers(site, rabbitmq, postgres):
    site.environment["DOCSAGA_BROKER_URL"] = rabbitmq.new_vhost()
    site.environment["DOCSAGA_DATABASE_URL"] = url = postgres.new_database()
    with closing(Database(url)) as database:
        migrate(database)
    return site


def start_without_log(site, *arguments):
    url = site.environment.pop("DOCSAGA_DATABASE_URL")
    child = site.start(*arguments)
    site.environment["DOCSAGA_DATABASE_URL"] = url
    return child


def blocks_of(page, language):
    return re.findall(f"^```{language}\n(.*?)^```", (PROJECT / page).read_text(), re.DOTALL | re.MULTILINE)
