"""How the run is doing: /healthz for a supervisor, /metrics for Prometheus, and /api/status for the page."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..cep.receivers import Refusals
from ..model.times import from_ms, now_ms
from ..transport.health import Health, health_of
from .api.replay import state_of
from .guard import Access
from .hub import Hub
from .site import Site

_AHEAD = 15 * 60_000  # The default lateness.
_DESK_COUNTS = {
    "posts": "Posts stored, without their repeats.",
    "reports": "Stored posts that report on a road.",
    "failed": "Posts that were set aside.",
    "repeats": "Repeats, retweets and edits of stored posts.",
    "late": "Reports that came too late for the rules.",
    "missed": "Messages that never came.",
    "alerts": "Alerts raised.",
}
_PIPELINE_COUNTS = {
    "read": "Posts that this process has annotated.",
    "located": "Reports that this process has put on the map.",
    "failed": "Posts that this process has failed on.",
}
_SOURCE_COUNTS = ("posts", "repeats", "unreadable", "failures")  # A source's other figures may go down.


def add_to(app: FastAPI, site: Site, hub: Hub, access: Access) -> None:
    registry = CollectorRegistry()
    registry.register(_Metrics(site, hub))
    ProcessCollector(registry=registry)

    @app.get("/healthz", tags=["Health"])
    @app.head("/healthz", include_in_schema=False)
    def healthz(request: Request) -> JSONResponse:
        """Answers 200 when all is well, else 503. It needs no token, but only operators are told what is wrong."""
        problems = _problems(site)
        shown = _as_shown(problems, request) if access.may_view(request) else []
        return JSONResponse({"ok": not problems, "troubles": shown}, 503 if problems else 200)

    @app.get("/metrics", tags=["Health"])
    def metrics() -> Response:
        """Counts, lag and time by component, for Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/api/status", tags=["Health"])
    def status(request: Request) -> dict[str, Any]:
        """What the dashboard's status view shows."""
        return {
            "troubles": _as_shown(_problems(site), request),
            "progress": msgspec.structs.asdict(site.desk.progress),
            "waiting": site.desk.waiting,
            "refused": site.refusals if request.state.may_change else Refusals(),
            "lag_seconds": _lag(site),
            "seconds": _seconds(site),
            "sources": site.sources(),
            "replay": site.replay and msgspec.to_builtins(state_of(site.replay)),
            "clients": hub.clients,
            "number": hub.number,
        }


def _problems(site: Site) -> list[str]:
    return Health(
        *site.health().problems, *health_of(site.desk, site.desk.store).problems, _clock_problem(site)
    ).problems


def _as_shown(problems: list[str], request: Request) -> list[str]:
    """Hide the causes from a visitor, since they name files, feeds, watches and the targets of notifications."""
    if request.state.may_change or not problems:
        return problems
    return ["The desk has a problem, so what it shows may be out of date."]


def _clock_problem(site: Site) -> str | None:
    """Say so if the wall clock was set back under a live desk. The rules' clock follows only at a restart."""
    clock = site.desk.progress.clock
    if not site.desk.live or clock - now_ms() < _AHEAD:
        return None
    return (
        f"The rules' clock is at {from_ms(clock):%Y-%m-%d %H:%M} UTC, so new posts count as late and raise nothing. "
        "Check this machine's clock, and restart."
    )


def _lag(site: Site) -> float | None:
    """Return how many seconds the rules' clock or the slowest source is behind the wall's, or None in a replay."""
    clock = site.desk.progress.clock
    lags = [figures.get("lag_seconds", 0) for figures in site.sources().values()]
    lags += [round(time.time() - clock / 1000, 3)] if clock else []
    return max(0.0, *lags) if site.desk.live and lags else None


def _seconds(site: Site) -> dict[str, float]:
    return {**(site.stats.seconds if site.stats else {}), "desk": site.desk.seconds}


class _Metrics(Collector):
    def __init__(self, site: Site, hub: Hub) -> None:
        self._site = site
        self._hub = hub

    def collect(self) -> Iterator[Metric]:
        site, hub = self._site, self._hub
        for name, meaning in _DESK_COUNTS.items():
            yield CounterMetricFamily(f"roadpulse_{name}", meaning, getattr(site.desk.progress, name))
        for name, meaning in _PIPELINE_COUNTS.items() if site.stats else ():
            yield CounterMetricFamily(f"roadpulse_pipeline_{name}", meaning, getattr(site.stats, name))
        yield _labelled("component", CounterMetricFamily, "component_seconds", "Time spent working.", _seconds(site))
        if (lag := _lag(site)) is not None:
            yield GaugeMetricFamily("roadpulse_lag_seconds", "How far the rules or the slowest source are behind.", lag)
        yield GaugeMetricFamily("roadpulse_waiting", "Deliveries that wait for a missing message.", site.desk.waiting)
        yield CounterMetricFamily("roadpulse_refused", "Requests that the receivers refused.", site.refusals.count)
        yield GaugeMetricFamily("roadpulse_troubles", "How many things /healthz finds wrong.", len(_problems(site)))
        yield GaugeMetricFamily("roadpulse_websocket_clients", "Open websockets.", hub.clients)
        yield CounterMetricFamily("roadpulse_websocket_dropped", "Clients dropped for falling behind.", hub.dropped)
        sources = site.sources()
        for name in dict.fromkeys(name for figures in sources.values() for name in figures):
            values = {source: figures[name] for source, figures in sources.items() if name in figures}
            kind = CounterMetricFamily if name in _SOURCE_COUNTS else GaugeMetricFamily
            yield _labelled("source", kind, f"source_{name}", f"A live source's {name.replace('_', ' ')}.", values)


def _labelled(
    label: str,
    kind: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    meaning: str,
    values: Mapping[str, float],
) -> Metric:
    family = kind(f"roadpulse_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
