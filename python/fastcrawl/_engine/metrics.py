"""Serves Prometheus metrics for `--metrics-port`. No label holds a URL or a domain, so labels are few."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from fastcrawl._jobs.status import Status
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import GivenOptions
from fastcrawl.errors import UsageError


class _Collector:
    """Turns the latest status into metrics whenever Prometheus asks."""

    def __init__(self) -> None:
        self._status: Status | None = None

    def publish(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Any]:
        """Yields the metrics. All are gauges, since a retry or a recrawl can lower what the job holds."""
        from prometheus_client.core import GaugeMetricFamily

        def labelled(name: str, help: str, label: str, counts: Mapping[str, int]) -> GaugeMetricFamily:
            family = GaugeMetricFamily(f"fastcrawl_{name}", help, labels=[label])
            for value, count in counts.items():
                family.add_metric([value], count)
            return family

        if (status := self._status) is None:
            return
        classes: Counter[str] = Counter()
        for code, count in status.statuses.items():
            classes[f"{code // 100}xx"] += count
        yield labelled("records", "Records", "outcome", {"fetched": status.fetched, "failed": status.failed})
        yield labelled("responses", "Records by their HTTP status", "class", classes)
        yield labelled("errors", "Records by their error", "error", status.errors)
        yield labelled("skipped", "URLs that were not fetched", "reason", status.skipped)
        yield labelled("held", "Queued URLs that get no request in this run", "reason", status.held)
        for name, help, value in (
            ("queued", "URLs that wait or are in flight", status.queued),
            ("seen", "URLs in the seen set", status.seen),
            ("seen_bytes", "The seen set's size", status.dedup.get("nbytes", 0)),
            ("pages_per_second", "Over the last ten seconds", status.pages_per_second),
            ("checkpoint_longest_seconds", "Of this run", status.checkpoints.get("longest", 0)),
        ):
            yield GaugeMetricFamily(f"fastcrawl_{name}", help, value)


@contextlib.contextmanager
def serve_metrics(given: GivenOptions) -> Iterator[Callable[[Status], None]]:
    """Serves the metrics, if a port is given, and yields the function that takes each new status."""
    collector = _Collector()
    port = given.get("metrics_port")
    host = given.get("metrics_host", Settings.metrics_host)
    if not port:
        if "metrics_host" in given:
            raise UsageError("--metrics-host needs --metrics-port.")
        yield collector.publish
        return
    import prometheus_client

    registry = prometheus_client.CollectorRegistry()
    registry.register(collector)
    try:
        server, _ = prometheus_client.start_http_server(port, host, registry)
    except OSError as error:
        raise UsageError(f"cannot serve metrics on {host}:{port}: {error.strerror}.") from None
    with server:
        try:
            yield collector.publish
        finally:
            server.shutdown()
