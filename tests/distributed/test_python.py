"""`docsaga.Client` on RabbitMQ and PostgreSQL."""

import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

import docsaga
from tests.python.program import Program
from tests.site import files_under
from tests.sync.drive import save


def test_a_program_drives_the_distributed_system(site, rabbitmq, postgres, caplog):
    broker = {"DOCSAGA_BROKER_URL": rabbitmq.new_vhost()}
    site.environment |= {**broker, "DOCSAGA_DATABASE_URL": postgres.new_database()}
    program = Program(site, destinations={"archive": {"type": "folder", "path": "archive"}})
    site.start("serve", "--port", 0)
    caplog.set_level(logging.DEBUG)

    with program.client() as client:
        document = client.submit(b"Some words.", name="a.txt", to="archive", wait=True)
        assert (document.state, client.markdown(document.id)) == ("completed", "Some words.\n")
        assert client.submit(site.write("a.txt", "Some words.")).id == document.id
        assert client.status(site / "a.txt").id == document.id
        with pytest.raises(docsaga.RequestError) as refused:
            client.submit(site / "a.txt", to="elsewhere")
        assert refused.value.code == "unknown_destination"

        with ThreadPoolExecutor(3) as threads:
            asking = list(threads.map(lambda n: client.submit_input({"ask": n}, pipeline="obey"), (1, 2, 3)))
        assert [client.wait(each.id).state for each in asking] == ["waiting"] * 3
        assert client.signal(asking[0].id, "act", result=7, wait=True).state == "completed"
        assert client.results(asking[0].id) == {"act": 7}
        assert client.cancel(asking[1].id, wait=True).state == "cancelled"
        assert client.retry(asking[1].id, wait=True).state == "waiting"
        assert client.submit_input({"ask": 4}, pipeline="obey", wait=True).state == "waiting"
        assert client.reconvert(document.id, wait=True).revision == 2
        assert client.delete(document.id, wait=True).state == "deleted"
        assert len(client.list(limit=None)) == 5

        save(site, "b.txt", content=b"Mirrored.")
        assert [(each.path, each.change) for each in client.sync(site / "drive")] == [("b.txt", "added")]
        assert files_under(site / "archive").keys() == {"b.txt.md", "b.txt.chunks.jsonl"}
    assert "Some words" not in caplog.text

    with docsaga.Client(site.write("elsewhere/docsaga.toml", ""), environment=broker) as client:
        document = client.submit_input({"n": 1}, pipeline="obey", wait=True)
        assert document.state == "completed"
        with pytest.raises(docsaga.UsageError, match="DOCSAGA_DATABASE_URL"):
            client.status(document.id)
    assert not (site / "elsewhere/.docsaga").exists()
