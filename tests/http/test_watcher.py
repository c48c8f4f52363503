import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing

from docsaga.events.log.database import Database
from docsaga.events.log.reading import LogReader
from docsaga.http.access import Caller
from docsaga.http.tokens import Token
from docsaga.http.watcher import LogWatcher
from docsaga.participants.stores.secret import Secret

ADMIN = Caller(Token("ada", Secret("secret"), "admin", None))


def test_a_change_between_two_queries_of_a_poll_reaches_the_stream_of_all_documents(server, monkeypatch):
    monkeypatch.setattr("docsaga.http.watcher._LATE_SECONDS", 0)
    saga_id = server.finish(b"text", name="watched.txt")["id"]
    to_delete = []

    class Interrupted(LogReader):
        def ids(self, selection):
            found = super().ids(selection)
            while to_delete:
                server.api.delete(f"/api/documents/{to_delete.pop()}?wait=100")
            return found

    async def is_told(watcher):
        one, every = watcher.changes(saga_id, 30, ADMIN), watcher.changes(None, 30, ADMIN)
        async with aclosing(one), aclosing(every):
            await anext(one)
            await anext(every)
            to_delete.append(saga_id)
            async for rows in every:
                if (saga_id, "deleted") in [(row.id, row.state) for row in rows]:
                    return True
        return False

    # Playwright may have an event loop running in this thread.
    with closing(Database(server.folder / ".docsaga" / "log.sqlite")) as database, ThreadPoolExecutor() as pool:
        watcher = LogWatcher(Interrupted(database), lambda _: False)
        assert pool.submit(asyncio.run, is_told(watcher)).result()
