from collections import Counter
from typing import NamedTuple

import pytest
from hypothesis import given

from tests.cep.timelines import run, timelines, values


class Seen(NamedTuple):
    id: int
    stream: str
    time: int
    k: str | None
    v: int | None


def numbered(timeline):
    return [Seen(number, *event) for number, event in enumerate(timeline)]


def later(events, after, stream, same_key=False):
    """The events of a stream after a given one. A null key equals nothing."""
    return [e for e in events[after.id + 1 :] if e.stream == stream and (not same_key or (e.k and e.k == after.k))]


@pytest.mark.parametrize(
    "query",
    [
        "from every a=A -> b=B[k == a.k] -> c=A[a.k == k and v > 0] within 2 sec %s",
        "partition with (k of A, k of B) begin from every a=A -> b=B -> c=A[v > 0] within 2 sec %s end",
    ],
)
@given(timelines("AB"))
def test_each_start_is_completed_by_the_first_events_that_fit_in_time(query, timeline):
    events, expected = numbered(timeline), []
    for a in (event for event in events if event.stream == "A"):
        for b in later(events, a, "B", same_key=True)[:1]:
            ends = [c for c in later(events, b, "A", same_key=True) if c.v and c.time - a.time <= 2000]
            expected += [(a.id, b.id, c.id) for c in ends[:1]]
    assert sorted(values(query % "select a.id as a, b.id as b, c.id as c insert into Out", timeline)) == expected


@given(timelines("AB"))
def test_every_around_a_group_does_not_overlap_and_starts_again_when_time_runs_out(timeline):
    first, expected = None, []
    for event in numbered(timeline):
        if first and event.time - first.time > 1000:
            first = None
        if first and event.stream == "B":
            expected.append((first.id, event.id))
            first = None
        elif not first and event.stream == "A":
            first = event
    assert (
        values("from every (a=A -> b=B) within 1 sec select a.id as a, b.id as b insert into Out", timeline) == expected
    )


@given(timelines("AB"))
def test_an_absence_fires_at_its_deadline_and_an_event_just_then_is_late(timeline):
    events = numbered(timeline)
    starts = (event for event in events if event.stream == "A")
    expected = [
        (a.time + 1000, a.id) for a in starts if all(b.time >= a.time + 1000 for b in later(events, a, "B", True))
    ]
    assert run("from every a=A -> not B[k == a.k] for 1 sec select a.id insert into Out", timeline) == expected


@given(timelines("ABC"))
def test_and_takes_the_first_of_each_and_or_the_first_of_either(timeline):
    events, both, either = numbered(timeline), [], []
    for a in (event for event in events if event.stream == "A"):
        b, c = (next((event.id for event in later(events, a, stream)), None) for stream in "BC")
        if b and c:
            both.append((a.id, b, c))
        if b or c:
            either.append((a.id, b, None) if b and (not c or b < c) else (a.id, None, c))
    query = "from every a=A -> b=B %s c=C select a.id as a, b.id as b, c.id as c insert into Out"
    assert Counter(values(query % "and", timeline)) == Counter(both)
    assert Counter(values(query % "or", timeline)) == Counter(either)


@given(timelines("ABBC"))
def test_a_count_moves_on_at_the_least_and_collects_to_the_most(timeline):
    events, expected = numbered(timeline), []
    for a in (event for event in events if event.stream == "A"):
        bs = later(events, a, "B")
        for c in later(events, bs[1], "C")[:1] if len(bs) > 1 else ():
            ids = [b.id for b in bs[:3] if b.id < c.id]
            expected.append((a.id, ids, ids[0], ids[-1], ids[2] if ids[2:] else None))
    query = """from every a=A -> b=B<2:3> -> C
        select a.id as a, b.id as each, b[0].id as one, b[last].id as latest, b[2].id as third insert into Out"""
    assert sorted(values(query, timeline)) == expected


@given(timelines("AB"))
def test_a_sequence_needs_its_events_next_to_each_other(timeline):
    events = numbered(timeline)
    runs = zip(events, events[1:], events[2:], strict=False)
    expected = [(a.id,) for a, b, c in runs if a.stream + b.stream + c.stream == "AAB" and b.v]
    assert values("from every a=A, A[v > 0], B select a.id insert into Out", timeline) == expected


def ids(pattern, letters, select="1 as one", until=9999):
    """One event a second from 1 s, on the streams that the letters name. A dot is a second with none."""
    timeline = [(letter, at * 1000, "p", 0) for at, letter in enumerate(letters, 1) if letter != "."]
    return run(f"from {pattern} select {select} insert into Out", timeline, until)


@pytest.mark.parametrize(
    ("pattern", "letters", "times"),
    [
        ("a=A -> B", "ABAB", [2]),
        ("a=A -> every B", "ABAB", [2, 4]),
        ("a=A -> every B within 2 sec", "ABAB", [2]),
        ("every (a=A and B)", "BAABBA", [2, 4, 6]),
        ("every a=A -> not B and C", "ABCAC", [5]),
        ("every (not B and a=A)", "ABAA", [1, 4]),
        ("every a=A -> not B for 2 sec and C", "AC.A..C", [3, 7]),
        ("every a=A -> not B for 2 sec or C", "ACA..ABC", [2, 5, 8]),
        ("not B for 3 sec -> a=A", ".B.AA", [5]),
        ("every not B for 3 sec -> a=A", "......A", [7, 7]),
        ("every (not B for 3 sec or not C for 3 sec) -> a=A", ".B.AA", [4]),
        ("every (not B for 2 sec or a=A)", "..A", [2, 3, 6, 8]),
        ("every (not B for 2 sec or not C for 2 sec)", "C", [2, 3, 5, 7, 9]),
        ("not B for 2 sec and not C for 2 sec -> a=A", "B..A", [4]),
        ("not B for 2 sec and not C for 2 sec, a=A", "B..A", [4]),
        ("every a=A, B and C", "ACABC", [4, 5]),
        ("not B for 2 sec and not C for 2 sec -> a=A", "C..A", []),
        ("every a=A, not B for 3 sec or C", "ABCAC", [5]),
        ("a=A, B", "AAB", []),
        ("every a=A, B+, C", "ABBCAC", [4]),
        ("every a=A, B*, C", "ABBCAC", [4, 6]),
        ("every a=A, B?, C", "ABBCABC", [7]),
        ("every a=A, B<2>, C", "ABCABBC", [7]),
        ("every a=A, B and C", "ACBAB", [3]),
        ("every a=A, not B for 2 sec", "ABA", [5]),
        ("every a=A+, not B for 2 sec", "AA", [4]),
        ("every a=A*, B within 2 sec", "A...B", [5]),
        ("every (not A for 3 sec or not B for 3 sec), c=C", "B...B.C", [7]),
        ("a=A, not B and C", "ACAC", [2]),
        ("a=A, not B for 4 sec, C", "A....C", [6]),
        ("a=A, not B for 4 sec, C", "AC...C", [6]),
        ("a=A, not B for 4 sec, C", "ACC..C", []),
        ("not B for 4 sec, c=C", "CC..C", []),
        ("every not B for 4 sec, c=C", "CC..C", [5]),
    ],
)
def test_a_pattern_matches_at_these_seconds(pattern, letters, times):
    assert [time / 1000 for time, _ in ids(pattern, letters)] == times


def test_a_step_can_compare_an_event_with_the_last_that_it_took():
    query = """from every a=A, rise=A[(rise[last] is null and v > a.v) or v > rise[last].v]+, A[v < rise[last].v]
        select a.v as foot, rise[last].v as peak insert into Out"""
    assert values(query, [("A", 0, "p", value) for value in (1, 2, 5, 3)]) == [(1, 5)]


def test_each_event_of_a_match_keeps_its_time():
    assert ids("a=A -> b=B", "A.B", "eventTimestamp(b) - eventTimestamp(a) as gap") == [(3000, 2000)]


def test_having_reads_the_first_event_of_a_count_unless_given_an_index():
    assert ids("a=A<2> -> B", "AAB", "a[last].id having a.id == 0") == [(3000, 1)]


def test_the_event_that_ends_a_sequence_also_starts_the_next_ones_optional_step():
    assert ids("every a=A?, b=A", "AA", "a[0].id as a, b.id as b") == [(1000, None, 0), (2000, 0, 1)]


@pytest.mark.parametrize(("second", "counts"), [("A[v > 0]", [2]), ("B", [1, 2])])
def test_matches_of_one_event_travel_together_only_if_several_steps_read_its_stream(second, counts):
    query = f"from every a=A[v == 0] -> {second} select a.id insert into M; from M select count() as n insert into Out"
    timeline = [("A", 0, "p", 0), ("A", 0, "p", 0), (second[0], 0, "p", 1)]
    assert [n for (n,) in values(query, timeline)] == counts


def test_a_pattern_counts_from_the_times_that_a_batch_kept():
    query = "from A#window.timeBatch(5 sec) insert into M; from every a=M -> %s select a.id insert into Out"
    timeline = [("A", time, "p", 0) for time in (0, 3000, 4900, 5100)]
    assert run(query % "M within 2 sec", timeline) == [(4900, 1), (5100, 2)]
    assert run(query % "not B for 6 sec", timeline)[:2] == [(6000, 0), (9000, 1)]


def test_a_count_goes_on_collecting_after_an_absence_has_passed():
    assert ids("a=A<1:3> -> not B for 1 sec -> C", "A.AC", "a.id") == [(4000, [0, 1])]
