"""What an open `Client` holds: its connections and the work that it has left running, and how that ends."""

import os
import queue
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress

from docsaga.client.outcomes import Follower, StalledError, flush_notifications
from docsaga.client.queries import Queries
from docsaga.client.remote import Submitter
from docsaga.client.requests import Gateway
from docsaga.errors import CheckFailedError, Error, RequestError, ServiceError, SyncError, UsageError, explain_os_error
from docsaga.events.faults import describe
from docsaga.events.log.codec import UnreadableError
from docsaga.events.log.database import LogError
from docsaga.events.logger import log
from docsaga.mirror.passes import FileChange, Pass, Update
from docsaga.participants.errors import WorkError
from docsaga.wiring.resources import Resources

_POLL_SECONDS = 0.5
_SECONDS_A_ROW = 1e-3
_CLOSED = "This client is closed. Open a new one, which resumes any unfinished work."

Updates = Generator[Update, None, None]


class BackgroundPass:
    """A pass on a thread of its own, so that it is made whether or not anyone reads its changes."""

    def __init__(self, updates: Updates) -> None:
        self.is_abandoned = False
        """Its reader has left, or has been told how it ended."""
        self.error: Error | None = None
        self._is_stopping = False
        self._changes: queue.SimpleQueue[FileChange | None] = queue.SimpleQueue()
        self.thread = threading.Thread(target=self._run, args=(updates,), name="sync", daemon=True)
        self.thread.start()

    def changes(self) -> Generator[FileChange, None, None]:
        try:
            yield from iter(self._changes.get, None)
            if self.error:
                raise self.error
        finally:
            # The garbage collector may run this on any thread, so it takes no lock.
            self.is_abandoned = self._is_stopping = True

    def stop(self) -> None:
        """It submits no more files. Those that it has submitted go on."""
        self._is_stopping = True

    def _run(self, updates: Updates) -> None:
        try:
            with public_errors(), closing(updates):
                self._follow(updates)
        except Error as error:
            self.error = error
            log.warning(str(error))
        finally:
            self._changes.put(None)

    def _follow(self, updates: Updates) -> None:
        passes = []
        for each in updates:
            if self._is_stopping:
                raise SyncError("stopped", "The pass was stopped before its end. The next one continues it.")
            if isinstance(each, Pass):
                passes.append(each)
            elif each:
                self._changes.put(each.as_file_change())
        if complaints := [complaint for each in passes for complaint in each.complaints()]:
            raise SyncError(
                "unfinished" if any(each.troubles for each in passes) else "held_back", " ".join(complaints)
            )


class Session:
    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self._pid = os.getpid()
        self._changed = threading.Condition()
        self._callers: list[int] = []
        """The threads that are in a call."""
        self._is_closing = False
        self._stopping = threading.Event()
        self._opening = threading.Lock()
        self._gateway: Gateway | None = None
        self._idle_submitters: list[Submitter] = []
        self._passes: list[BackgroundPass] = []
        self._unfinished: set[str] = set()
        """Documents that a request set going, and that nobody has waited for."""
        self._watcher: threading.Thread | None = None

    @contextmanager
    def call(self) -> Iterator[None]:
        if os.getpid() != self._pid:
            raise UsageError("A client cannot be used after a fork. Open one in each process.")
        with self._changed:
            if self._is_closing:
                raise UsageError(_CLOSED)
            self._callers.append(threading.get_ident())
        try:
            with public_errors():
                yield
        finally:
            with self._changed:
                self._callers.remove(threading.get_ident())
                self._changed.notify_all()

    def require_open(self) -> None:
        """For a call that waits, while another thread may close the client."""
        if self._stopping.is_set():
            raise UsageError(_CLOSED)

    @property
    def gateway(self) -> Gateway:
        """Opened late, so that a client that only looks, or has only a broker, leaves no home behind."""
        with self._opening:
            self._gateway = self._gateway or Gateway(self.resources, resumes_all=True, interactive=True)
            return self._gateway

    @property
    def queries(self) -> Queries:
        return self.gateway.queries

    @contextmanager
    def submitter(self) -> Iterator[Submitter]:
        """Its connection is kept for the next submission."""
        with self._changed:
            idle = self._idle_submitters.pop() if self._idle_submitters else None
        submitter = idle or Submitter(self.resources)
        try:
            yield submitter
        except BaseException:
            submitter.close()
            raise
        self._idle_submitters.append(submitter)

    def start_pass(self, updates: Updates) -> BackgroundPass:
        with self._changed:
            self.require_open()
            self._passes = [
                each for each in self._passes if each.thread.is_alive() or (each.error and not each.is_abandoned)
            ]
            self._passes.append(started := BackgroundPass(updates))
        return started

    def leave_running(self, saga_id: str) -> None:
        with self._changed:
            self._unfinished.add(saga_id)
            if self._watcher is None:
                self._watcher = threading.Thread(target=self._watch, name="client", daemon=True)
                self._watcher.start()

    def forget(self, saga_id: str) -> None:
        """Its caller is told what becomes of it, so `close` need not."""
        with self._changed:
            self._unfinished.discard(saga_id)

    def close(self, *, wait: bool) -> None:
        if os.getpid() != self._pid:
            return
        with self._changed:
            was_closing, self._is_closing = self._is_closing, True
        if not wait:
            self._stopping.set()
        if was_closing:
            return
        with public_errors():
            try:
                if wait:
                    self._finish()
            finally:
                self._release()

    def close_in_background(self) -> None:
        """For a client that was dropped, which would otherwise serve its home, with old settings, for ever."""

        def close() -> None:
            try:
                self.close(wait=True)
            except Error as error:
                log.warning(str(error))

        if not self._is_closing:
            threading.Thread(target=close, name="closing client", daemon=True).start()

    def _watch(self) -> None:
        """Takes the work over if the process that does it ends."""
        while not self._stopping.wait(_POLL_SECONDS + _SECONDS_A_ROW * len(self._unfinished)):
            # The next call meets the same error, and has someone to raise it to.
            with suppress(Error), public_errors():
                rows = self.resources.reader.rows(watched := self._unfinished.copy())
                with self._changed:
                    self._unfinished -= watched - {row.id for row in rows.values() if not row.is_idle(time.time())}
                if self._unfinished:
                    self.gateway.dispatcher.serve_if_free()

    def _finish(self) -> None:
        for each in self._passes:
            while each.thread.is_alive() and not self._stopping.is_set():
                each.thread.join(_POLL_SECONDS)
        if self._gateway:
            self._finish_documents(self._gateway)
        for each in self._passes:
            if each.error and not each.is_abandoned:
                raise each.error

    def _finish_documents(self, gateway: Gateway) -> None:
        dispatcher = gateway.dispatcher
        follower = Follower(dispatcher)
        follower.add(self._unfinished.copy())
        if follower.pending:
            follower.collect()
        if not dispatcher.is_working:
            return
        while follower.pending and not self._stopping.is_set():
            follower.wait()
            follower.collect()
        try:
            for _ in follower.finish_the_rest():
                if self._stopping.is_set():
                    return
        except StalledError as stall:
            log.warning(f"Other documents are still unfinished. {stall}")
        if dispatcher.service and not self._stopping.is_set() and (left := flush_notifications(dispatcher)):
            log.warning(left)

    def _release(self) -> None:
        self._stopping.set()
        with self._changed:
            # A signal handler may close the client in the middle of its own thread's call.
            self._changed.wait_for(lambda: set(self._callers) <= {threading.get_ident()})
        for each in self._passes:
            each.stop()
        for thread in filter(None, (self._watcher, *(each.thread for each in self._passes))):
            thread.join()
        for submitter in self._idle_submitters:
            submitter.close()
        if self._gateway:
            self._gateway.dispatcher.close(0)
        self.resources.close()


@contextmanager
def public_errors() -> Iterator[None]:
    """Turns whatever goes wrong inside into one of the errors that `Client` documents."""
    try:
        yield
    except Error:
        raise
    except CheckFailedError as error:
        raise ServiceError("unavailable", str(error)) from None
    except LogError as error:
        raise ServiceError("log_unavailable", str(error)) from None
    except UnreadableError as error:
        raise RequestError("unreadable_log", str(error)) from None
    except WorkError as error:
        raise (ServiceError if error.kind == "transient" else RequestError)(error.code, error.message) from None
    except OSError as error:
        raise ServiceError("unavailable", explain_os_error(error)) from error
    except Exception as error:
        raise ServiceError("internal", f"docsaga failed ({describe(error)}). Please report this.") from error
