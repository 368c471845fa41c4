"""Geometry for building a region: joins a road's pieces, and finds what crosses or lies near what."""

# Shapely's stubs leave the keyword arguments of its functions untyped.
# pyright: reportUnknownMemberType=false

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

Course = NDArray[np.complex128]
Shapes = NDArray[np.object_]
Numbers = NDArray[np.intp]

_DETAIL_M = 12
_CARRIAGEWAY_M = 45
_TOUCH_M = 30
_JUMP_COST = 3


def to_shapes(things: Sequence[Sequence[Course]]) -> Shapes:
    """Return a MultiLineString for each list of lines. A lone point becomes a line of no length."""
    lines = [line if len(line) > 1 else line.repeat(2) for lines in things for line in lines]
    if not lines:
        return np.empty(0, object)
    points = np.concatenate(lines).view(float).reshape(-1, 2)
    strings = shapely.linestrings(points, indices=np.arange(len(lines)).repeat([len(line) for line in lines]))
    owners = np.arange(len(things)).repeat([len(lines) for lines in things])
    return np.asarray(shapely.multilinestrings(np.asarray(strings, object), indices=owners), object)


def to_points(points: Course) -> Shapes:
    return np.asarray(shapely.points(points.view(float).reshape(-1, 2)), object)


def near(ones: Shapes, others: Shapes, metres: float | Sequence[float]) -> list[tuple[int, int]]:
    """Return the numbers of each pair of shapes, one from each side, that come as close as this."""
    found = shapely.STRtree(others).query(ones, "dwithin", metres)
    return list(zip(found[0].tolist(), found[1].tolist(), strict=True))


def nearest(ones: Shapes, others: Shapes, metres: float | None = None, *, itself: bool = True) -> dict[int, int]:
    """Return, for each shape on one side, the number of the nearest on the other."""
    found = shapely.STRtree(others).query_nearest(ones, metres, exclusive=not itself, all_matches=False)
    return dict(zip(found[0].tolist(), found[1].tolist(), strict=True))


def to_course(shape: shapely.Geometry | Shapes) -> Course:
    return shapely.get_coordinates(shape).view(complex).ravel()


def clusters(shapes: Shapes, gap_m: float) -> list[list[int]]:
    """Group the shapes' numbers, so that no gap within a group is wider than this."""
    group_of = [[at] for at in range(len(shapes))]
    for pair in near(shapes, shapes, gap_m):
        small, large = sorted((group_of[at] for at in pair), key=len)
        if small is not large:
            large += small
            for at in small:
                group_of[at] = large
    return sorted(sorted(group) for at, group in enumerate(group_of) if group[0] == at)


def joined(pieces: Sequence[Course]) -> list[Course]:
    """Return a road's spine, then the branches that stray from it. The second carriageway is left out."""
    if len(pieces) == 1 and len(pieces[0]) <= 4:
        return list(pieces)
    lines = shapely.get_parts(shapely.line_merge(to_shapes([pieces])))
    if len(lines) > 1:
        spine = shapely.LineString(_spine([to_course(line) for line in lines]).view(float).reshape(-1, 2))
        lines = np.array([spine, *lines[~shapely.covers(spine.buffer(_CARRIAGEWAY_M), lines)]])
    return [to_course(line) for line in shapely.simplify(lines, _DETAIL_M)] or list(pieces[:1])


def _spine(lines: Sequence[Course]) -> Course:
    """Find the shortest way between a road's two farthest ends, which jumps a gap only where it must (Dijkstra)."""
    ends = np.array([line[at] for line in lines for at in (0, -1)])  # Line n has ends 2n and 2n + 1.
    start = int(np.abs(ends - ends.mean()).argmax())
    goal = int(np.abs(ends - ends[start]).argmax())
    costs, before, is_open = np.full(len(ends), np.inf), np.full(len(ends), -1), np.ones(len(ends), bool)
    costs[start] = 0
    while (end := int(np.where(is_open, costs, np.inf).argmin())) != goal:
        is_open[end] = False
        steps = _JUMP_COST * np.abs(ends - ends[end])
        steps[end ^ 1] = np.abs(np.diff(lines[end // 2])).sum()
        better = is_open & (costs[end] + steps < costs)
        costs[better], before[better] = costs[end] + steps[better], end
    way = [ends[goal : goal + 1]]
    while end != start:
        previous = int(before[end])
        along = lines[end // 2][:: -1 if end % 2 else 1]
        way.append(along if previous == end ^ 1 else ends[previous : previous + 1])
        end = previous
    return np.concatenate(way) if len(way) > 1 else lines[0]


def crossings(roads: Shapes) -> tuple[Numbers, Course, NDArray[np.float64]]:
    """Return each pair of roads that meet, in order, with where they do and how far from there they also do."""
    pairs = shapely.STRtree(roads).query(roads, "dwithin", _TOUCH_M).T
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    pairs = pairs[np.lexsort(pairs.T[::-1])]
    ones, others = roads[pairs[:, 0]], roads[pairs[:, 1]]
    shared = shapely.intersection(ones, others)
    apart = shapely.is_empty(shared)
    shared[apart] = shapely.shortest_line(ones[apart], others[apart])
    centres = shapely.get_point(shapely.shortest_line(shared, shapely.centroid(shared)), 0)
    return pairs, to_course(centres), shapely.hausdorff_distance(centres, shared)
