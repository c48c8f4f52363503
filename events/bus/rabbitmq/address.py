"""Reads a broker URL. No error quotes any of it, since a mistyped password may have landed in any part."""

import re
import ssl
from urllib.parse import parse_qsl, unquote, urlsplit

import pika

_URL = re.compile(r"(amqps?)://(?:([^/?#]*)@)?([^/?#@]*)(?:/([^/?#@]*))?(?:\?([^#@]*))?", re.IGNORECASE)
_TLS_OPTIONS = {"cacertfile", "certfile", "keyfile"}
_HEARTBEAT_SECONDS = 30
_CONNECT_TIMEOUT_SECONDS = 10
_BLOCKED_TIMEOUT_SECONDS = 300


def parse_hosts(url: str) -> list[pika.ConnectionParameters]:
    """The settings for each host of one URL, or of several with commas between them."""
    hosts = [host for part in re.split(r"\s*,\s*(?=amqps?://)", url.strip()) for host in _parse(part)]
    if len({host.virtual_host for host in hosts}) > 1:
        raise ValueError("The broker URLs name different virtual hosts. Give each of them the same one.")
    return hosts


def user_of(url: str) -> str | None:
    """None if its hosts have different users, since a message may then be published as any of them."""
    logins = (host.credentials for host in parse_hosts(url))
    users = {login.username for login in logins if isinstance(login, pika.PlainCredentials)}
    return users.pop() if len(users) == 1 else None


def host_name(host: pika.ConnectionParameters) -> str:
    return f"[{host.host}]:{host.port}" if ":" in host.host else f"{host.host}:{host.port}"


def _parse(url: str) -> list[pika.ConnectionParameters]:
    match = _URL.fullmatch(url)
    if match is None:
        raise ValueError(
            "The broker URL is not of the form amqp://user:password@host:5672/vhost, or amqps:// for TLS. "
            "Percent-encode any / ? # or @ in the password or the virtual host."
        )
    scheme, login, addresses, virtual_host, query = match.groups("")
    user, _, password = (login or "guest:guest").partition(":")
    options = dict(parse_qsl(query, keep_blank_values=True))
    if options.keys() - _TLS_OPTIONS - {"heartbeat"}:
        raise ValueError("The broker URL has an unknown option. It takes heartbeat, cacertfile, certfile and keyfile.")
    secure = scheme.lower() == "amqps"
    if not secure and options.keys() & _TLS_OPTIONS:
        raise ValueError("The broker URL names a certificate but does not use TLS. Start it with amqps://.")
    context = _tls_context(options) if secure else None
    return [
        pika.ConnectionParameters(
            host=name,
            port=port or (5671 if secure else 5672),
            virtual_host=unquote(virtual_host) or "/",
            credentials=pika.PlainCredentials(unquote(user), unquote(password)),
            ssl_options=pika.SSLOptions(context, name) if context else None,
            heartbeat=_heartbeat_seconds(options),
            socket_timeout=_CONNECT_TIMEOUT_SECONDS / 2,
            stack_timeout=_CONNECT_TIMEOUT_SECONDS,
            blocked_connection_timeout=_BLOCKED_TIMEOUT_SECONDS,
            # pika drops the connection over a longer message, and would meet it again on the next.
            max_inbound_message_body_size=pika.ConnectionParameters.MAX_INBOUND_MESSAGE_BODY_SIZE_LIMIT,
            client_properties={"connection_name": "docsaga"},
        )
        for name, port in map(_host_and_port, addresses.split(","))
    ]


def _host_and_port(address: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(f"//{address.strip()}")
        if parts.hostname and parts.port != 0:
            return parts.hostname.encode("idna").decode(), parts.port
    except ValueError:
        pass
    raise ValueError("The broker URL has a bad host or port. Write each as host or host:5672, with commas between.")


def _heartbeat_seconds(options: dict[str, str]) -> int:
    text = options.get("heartbeat", str(_HEARTBEAT_SECONDS))
    if not re.fullmatch(r"[1-9][0-9]{0,3}", text):
        raise ValueError("The broker URL has a bad heartbeat. Give whole seconds, from 1 to 9999.")
    return int(text)


def _tls_context(options: dict[str, str]) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=options.get("cacertfile"))
    except (OSError, ValueError):
        raise ValueError("The broker URL's cacertfile cannot be read. Name a file of PEM certificates.") from None
    if "certfile" in options or "keyfile" in options:
        try:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(options.get("certfile", ""), options.get("keyfile"), password="")
        except (OSError, ValueError):
            raise ValueError(
                "The broker URL's certfile and keyfile cannot be read. Name a PEM certificate and its unencrypted key."
            ) from None
    return context
