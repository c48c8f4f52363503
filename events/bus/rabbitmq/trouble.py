"""Puts what is wrong into sentences with a remedy, and logs each once."""

import ssl
from collections.abc import Iterator, Sequence

import pika
from pika import exceptions

from docsaga.events.bus.rabbitmq.address import host_name
from docsaga.events.logger import log


class Troubles:
    """Each part of the bus reports its own. Any thread may read `current`."""

    def __init__(self) -> None:
        self.current: str | None = None
        self._sentences: dict[object, str] = {}

    def report(self, part: object, sentence: str) -> None:
        if sentence not in self._sentences.values():
            log.warning(sentence)
        self._sentences[part] = self.current = sentence

    def clear(self, part: object) -> None:
        if self._sentences.pop(part, None) is not None:
            self.current = next(reversed(self._sentences.values()), None)
            if self.current is None:
                log.info("The broker is available again.")

    def silence(self) -> None:
        """Forget them all without a word, for a bus that is closing."""
        self._sentences.clear()


def _names(hosts: Sequence[pika.ConnectionParameters]) -> str:
    return ", ".join(map(host_name, hosts))


def not_yet_connected(hosts: Sequence[pika.ConnectionParameters]) -> str:
    return f"The broker at {_names(hosts)} has not answered yet. If this lasts, check the broker URL."


def unreachable(hosts: Sequence[pika.ConnectionParameters]) -> str:
    return f"The broker at {_names(hosts)} is unreachable. Check that it runs, and the host and port in the broker URL."


def blocked(reason: str) -> str:
    return f"The broker has blocked publishing with an alarm ({reason}). Give it more memory or disk space."


def of_connecting(host: pika.ConnectionParameters, error: BaseException) -> str | None:
    """Why a host that is there would not have us. None if it was merely unreachable."""
    broker = f"The broker at {host_name(host)}"
    for cause in _causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return (
                f"{broker} has a TLS certificate that cannot be trusted ({cause.verify_message}). "
                "Use the host name that is in the certificate, and name its authority with ?cacertfile= in the URL."
            )
        # TLS 1.3 refuses a client after the handshake, and its alert may be lost when the broker hangs up.
        if host.ssl_options and isinstance(cause, ssl.SSLError | exceptions.IncompatibleProtocolError):
            return (
                f"{broker} broke off the TLS handshake. Check that the port speaks TLS, "
                "and give a client certificate with ?certfile=&keyfile= in the URL if the broker wants one."
            )
        if isinstance(cause, exceptions.ConnectionClosedByBroker) and cause.reply_code == 403:
            return f"{broker} rejected the login. Check the user name and password in the broker URL."
        if isinstance(cause, exceptions.ConnectionClosedByBroker) and cause.reply_code == 530:
            if "not found" in cause.reply_text:
                return (
                    f'{broker} has no virtual host "{host.virtual_host}". '
                    "Create it with `rabbitmqctl add_vhost`, or correct the broker URL."
                )
            return (
                f'{broker} does not let this user into the virtual host "{host.virtual_host}". '
                "Grant access with `rabbitmqctl set_permissions`, and check the limits on connections."
            )
    return None


def of_channel(name: str, error: BaseException, failures: int) -> str | None:
    """Why a queue or an exchange cannot be used. None for a lost connection, and for what may yet mend itself."""
    if isinstance(error, exceptions.AMQPConnectionError):
        return None
    if isinstance(error, exceptions.ChannelClosedByBroker):
        if error.reply_code == 406 and "inequivalent arg" in error.reply_text:
            return (
                f"A queue or exchange exists with other arguments than docsaga needs ({error.reply_text}). "
                "Move its messages elsewhere and delete it, or give docsaga a virtual host of its own."
            )
        if error.reply_code == 403:
            return (
                f"The broker denied access ({error.reply_text}). "
                "Let the user configure, write and read with `rabbitmqctl set_permissions`."
            )
    if isinstance(error, TimeoutError):
        return f'The broker does not answer for "{name}". Check that it has a leader: `rabbitmq-queues quorum_status`.'
    if failures < 4:
        return None
    return f'The broker keeps failing "{name}". Check that most of its nodes run, and that no policy limits its length.'


def _causes(error: BaseException) -> Iterator[BaseException]:
    """pika wraps the error that matters in up to four others, each in its own way."""
    yield error
    for inner in (error.__cause__, getattr(error, "exception", None), *getattr(error, "exceptions", ()), *error.args):
        if isinstance(inner, BaseException):
            yield from _causes(inner)
