"""The client as a guest in someone's process."""

from tests.sync.drive import save

PROCESS_STATE = """
import atexit, csv, gc, logging, multiprocessing, os, resource, signal, socket, sys, warnings
import PIL.Image, structlog

def process_state():
    os.umask(umask := os.umask(0))
    loggers = [logging.root, *map(logging.getLogger, ("urllib3", "pika", "azure", "sqlalchemy.engine", "alembic.x"))]
    return {
        "logging": [(each.level, each.handlers[:], each.disabled) for each in loggers[:1]],
        "levels": [each.level for each in loggers],
        "logging classes": (logging.getLoggerClass(), logging.getLogRecordFactory(), logging.root.manager.disable),
        "structlog": (structlog.is_configured(), structlog.get_config()),
        "signals": [signal.getsignal(each) for each in signal.valid_signals()],
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "imports": sys.path[:],
        "hooks": (sys.excepthook, sys.stdout, sys.stderr, sys.getswitchinterval(), sys.getrecursionlimit()),
        "environment": (dict(os.environ), os.getcwd(), umask),
        "warnings": warnings.filters[:],
        "limits": [resource.getrlimit(getattr(resource, each)) for each in dir(resource) if each.startswith("RLIMIT")],
        "start method": multiprocessing.get_start_method(allow_none=True),
        "libraries": (csv.field_size_limit(), PIL.Image.MAX_IMAGE_PIXELS, socket.getdefaulttimeout()),
    }

def require_unchanged():
    now = process_state()
    assert now == before, {name: (before[name], now[name]) for name in now if now[name] != before[name]}

before = process_state()
"""


def test_importing_the_package_imports_nothing_else(program):
    script = "import sys; before = set(sys.modules); import docsaga; print(set(sys.modules) - before)"
    assert program.run(script) == "{'docsaga'}\n"


def test_in_a_notebooks_event_loop_it_changes_nothing_and_prints_nothing(program, site):
    save(site, "a.txt", content=b"One.")
    script = """
import asyncio, contextlib, io
import docsaga

async def cell():
    with docsaga.Client() as client:
        assert client.submit_input({}, pipeline="obey", wait=True).state == "completed"
        assert client.submit(b"", name="empty.txt", wait=True).state == "failed"
        [change] = client.sync("drive", to="mirror")
        assert client.chunks(change.id)[0].text == "One."
        assert (await asyncio.to_thread(client.delete, change.id, wait=True)).state == "deleted"

[getattr(docsaga, name) for name in docsaga.__all__]
# A notebook's streams have no file descriptor.
with contextlib.redirect_stderr(said := io.StringIO()):
    asyncio.run(cell())
assert not said.getvalue()
require_unchanged()
"""
    assert program.run(PROCESS_STATE + script) == ""


def test_a_script_ends_without_closing_and_another_goes_on(program, site):
    order = site.write("hold", "")
    program.run("""
        import threading, docsaga

        client = docsaga.Client()
        # The workers and their processes outlive the thread that started them.
        first = threading.Thread(target=lambda: client.submit_input({}, pipeline="obey", wait=True))
        first.start()
        first.join()
        done = client.submit_input({"n": 1}, pipeline="obey", wait=True)
        assert not [each for each in client.events(done.id) if "problem" in each]
        client.submit_input({"hold": "hold"}, pipeline="obey", id="held")
    """)
    order.unlink()
    said = program.run("""
        import logging, sys, threading, docsaga

        def after_the_main_thread():
            threading.main_thread().join()
            with docsaga.Client() as client:
                client.wait("held")

        logging.basicConfig(stream=sys.stdout, format="%(name)s %(message)s")
        logging.getLogger("docsaga").setLevel("INFO")
        threading.Thread(target=after_the_main_thread).start()
    """)
    assert "docsaga outcome saga_id='held'" in said and "state='completed'" in said


def test_a_fork_keeps_no_lock_and_cannot_use_the_client(program):
    said = program.run("""
        import os, warnings, docsaga

        warnings.simplefilter("ignore", DeprecationWarning)
        reading, writing = os.pipe()
        client = docsaga.Client()
        client.submit_input({}, pipeline="obey", wait=True)
        with client._resources.database.sole_writer():
            if not (child := os.fork()):
                os.read(reading, 1)
                try:
                    client.list()
                except docsaga.UsageError as error:
                    print(error, flush=True)
                os._exit(0)
        client.close()
        with docsaga.Client() as client:
            print(client.submit_input({"n": 1}, pipeline="obey", wait=True).state, flush=True)
        os.write(writing, b".")
        os.waitpid(child, 0)
    """)
    assert said == "completed\nA client cannot be used after a fork. Open one in each process.\n"


def test_a_command_that_prints_json_loads_no_terminal_library(program, site):
    save(site, "a.txt", content=b"One.")
    site.environment |= {"PYTHONPROFILEIMPORTTIME": "1"}
    imported = site.call("sync", "drive", "--dry-run", "--json").stderr
    assert " structlog\n" in imported.replace(".dev", "") and "pygments" not in imported
