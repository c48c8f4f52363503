"""Turns on whatever telemetry the settings and the environment ask for."""

import os
from typing import TYPE_CHECKING

from docsaga.errors import UsageError

if TYPE_CHECKING:
    from docsaga.telemetry.tracing import Tracing
    from docsaga.wiring.service import Service


def instrument(service: "Service", *, coordinates: bool) -> None:
    """Call it before any worker starts. Without `coordinates` the log is never touched."""
    if address := service.resources.settings.metrics_address:
        from docsaga.telemetry.metrics import Metrics

        metrics = Metrics()
        metrics.listen(address)
        if coordinates:
            metrics.watch_log(service.resources)
        metrics.watch(service, coordinates=coordinates)
    if tracing := configured_tracing():
        tracing.watch(service, coordinates=coordinates)


def configured_tracing() -> "Tracing | None":
    has_endpoint = _variable("EXPORTER_OTLP_TRACES_ENDPOINT") or _variable("EXPORTER_OTLP_ENDPOINT")
    exporter = _variable("TRACES_EXPORTER") or ("otlp" if has_endpoint else "none")
    if exporter == "none" or _variable("SDK_DISABLED") == "true":
        return None
    if exporter not in ("otlp", "console"):
        raise UsageError("OTEL_TRACES_EXPORTER must be otlp, console or none.")
    protocol = _variable("EXPORTER_OTLP_TRACES_PROTOCOL") or _variable("EXPORTER_OTLP_PROTOCOL")
    if exporter == "otlp" and protocol not in ("", "http/protobuf"):
        raise UsageError("Traces are sent over HTTP. Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf.")
    from docsaga.telemetry.tracing import Tracing

    return Tracing(to_console=exporter == "console")


def _variable(name: str) -> str:
    return os.environ.get(f"OTEL_{name}", "").strip().lower()
