import sys

from sqlalchemy import NullPool, create_engine, text

from docsaga.events.saga_events import CommandSucceeded
from tests.examples.installing import copy_example
from tests.servers.process import LOOPBACK, Child, free_port, wait_for_port
from tests.steps.scene import events_of, results_of, start_without_log

IDS = range(1, 1012)
BROKEN = [number for number in IDS if number % 100 in (13, 77)]


def prepare(site, warehouse_url):
    copy_example("etl", site)
    port = free_port()
    site.environment |= {"ETL_API": f"http://{LOOPBACK}:{port}", "ETL_WAREHOUSE": warehouse_url}
    site.children.append(api := Child([sys.executable, site / "api.py", port]))
    wait_for_port(port, api)


def load_one_period_and_fail_another(site, *command):
    def rows(query):
        with create_engine(site.environment["ETL_WAREHOUSE"], poolclass=NullPool).connect() as connection:
            return [tuple(row) for row in connection.execute(text(query))]

    failed, loaded = sorted(
        site.json(*command, "open.json", "closed.json", "--pipeline", "etl", expect=1),
        key=lambda summary: summary["sources"],
    )

    assert (loaded["state"], [warning["code"] for warning in loaded["warnings"]]) == ("completed", ["rejected"])
    assert [each["id"] for each in results_of(site, loaded["id"])["load"]["rejected"]] == BROKEN
    assert (failed["state"], failed["error"]["step"], failed["error"]["code"]) == ("failed", "announce", "api_refused")
    succeeded = [event.command_id for event in events_of(site, failed["id"], CommandSucceeded)]
    assert any(":load:0:do:" in command_id for command_id in succeeded)
    assert rows("SELECT saga, id FROM raw_customers ORDER BY id") == [(loaded["id"], number) for number in IDS]
    assert rows("SELECT period, id, name, email, balance_cents FROM customers ORDER BY id") == [
        ("2026-12", number, f"Customer {number}", f"customer{number}@example.com", number * 100 + 50)
        for number in IDS
        if number not in BROKEN
    ]


def test_embedded_only_clean_records_reach_production_and_a_later_failure_undoes_the_load(site):
    prepare(site, f"sqlite:///{site / 'warehouse.sqlite'}")
    load_one_period_and_fail_another(site, "run")


def test_on_servers_only_clean_records_reach_production_and_a_later_failure_undoes_the_load(distributed, postgres):
    prepare(distributed, postgres.new_database().replace("postgresql:", "postgresql+psycopg:"))
    distributed.start("coordinator")
    start_without_log(distributed, "worker", "intake", "etl")
    load_one_period_and_fail_another(distributed, "submit", "--wait")
