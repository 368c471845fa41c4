"""How well lines of `annotate` agree with labels."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from ...model.annotated import LEVELS, AnnotatedPost, Spot
from ..region.atlas import Plane
from .examples import Example, TruePoint

Pair = tuple[Example, AnnotatedPost]

_BANDS: dict[str | None, str] = dict(zip(LEVELS, ("low", "low", "mid", "high", "high"), strict=True))


def scores(pairs: Sequence[Pair], *, located: bool) -> dict[str, float]:
    """Return the figures that the labels allow. All but the first are over the posts labelled as reports."""
    figures: dict[str, float] = {}
    if any(wanted.report is False for wanted, _ in pairs):
        figures["report_f1"] = _f1(({True} if w.report else set(), {True} if g.report else set()) for w, g in pairs)
    reports = [(wanted, got) for wanted, got in pairs if wanted.report is not False]

    if levels := [(wanted.level, got.level) for wanted, got in reports if wanted.level]:
        figures["level_band_accuracy"] = _share(_BANDS[a] == _BANDS.get(b) for a, b in levels)
        figures["level_exact_accuracy"] = _share(a == b for a, b in levels)
        figures["level_reversed"] = _share({_BANDS[a], _BANDS.get(b)} == {"low", "high"} for a, b in levels)
    if any(wanted.incident for wanted, _ in reports):
        figures["incident_f1"] = _f1(({w.incident} - {None}, {g.incident} - {None}) for w, g in reports)

    if statuses := [(wanted.status, got.status) for wanted, got in reports if wanted.status and got.report]:
        figures["status_accuracy"] = _share(a == b for a, b in statuses)

    if any(wanted.places for wanted, _ in reports):
        places = [(_roles(wanted), _roles(got)) for wanted, got in reports if wanted.places is not None]
        figures["place_f1"] = _f1((set(wanted), set(got)) for wanted, got in places)
        figures["role_accuracy"] = _share(w[name] == g[name] for w, g in places for name in w.keys() & g.keys())
        if located:
            named = [got for wanted, got in reports if set(_roles(wanted).values()) - {"toward"}]
            figures["on_the_map"] = _share(bool(got.locations) for got in named)

    if located and (points := [(wanted.point, got.locations[:1]) for wanted, got in reports if wanted.point]):
        # A location that admits to being vague, such as a whole road, is neither right nor wrong.
        hits = [
            _is_near(point, spot) for point, spots in points for spot in spots if spot.precision_m <= 2 * point.within_m
        ]
        figures["point_recall"] = sum(hits) / len(points)
        figures["point_precision"] = _share(hits)
    return figures


def differences(wanted: Example, got: AnnotatedPost) -> dict[str, dict[str, Any]]:
    """Return what is labelled and what was found, wherever they differ."""
    answers: dict[str, tuple[Any, Any]] = {} if wanted.report is None else {"report": (wanted.report, got.report)}
    if wanted.report:
        answers |= {"level": (wanted.level, got.level), "incident": (wanted.incident, got.incident)}
        if wanted.status and got.report:
            answers["status"] = wanted.status, got.status
        if wanted.places is not None:
            answers["places"] = _roles(wanted), _roles(got)
    return {name: {"labelled": a, "found": b} for name, (a, b) in answers.items() if a != b}


def _roles(post: Example | AnnotatedPost) -> dict[str, str]:
    return {place.text.lstrip("#").lower(): place.role for place in post.places or ()}


def _is_near(point: TruePoint, spot: Spot) -> bool:
    return abs(Plane(point.lat, point.lon).point(spot.lat, spot.lon)) <= point.within_m


def _f1(answers: Iterable[tuple[set[Any], set[Any]]]) -> float:
    shared = total = 0
    for wanted, got in answers:
        shared, total = shared + len(wanted & got), total + len(wanted) + len(got)
    return 2 * shared / total if total else 1.0


def _share(flags: Iterable[bool]) -> float:
    return fmean(list(flags) or [0])
