import pytest
from hypothesis import given, settings
from hypothesis.strategies import sampled_from

from tests.cep.timelines import run, timelines, values

HOLDS = {
    "": lambda seen, now: [],
    "#window.length(2)": lambda seen, now: seen[-2:],
    "#window.time(2 sec)": lambda seen, now: [event for event in seen if event[1] > now - 2000],
    "#window.lengthBatch(1)": lambda seen, now: seen[-1:],
}
FITS = {
    "": lambda a, b: True,
    "on a.k == b.k": lambda a, b: a[2] is not None and a[2] == b[2],
    "on b.v == a.v + 1 and a.k != b.k": lambda a, b: (
        a[3] is not None and b[3] == a[3] + 1 and not (a[2] and a[2] == b[2])
    ),
}
KINDS = {
    "join": ("AB", ""),
    "left outer join": ("AB", "A"),
    "right outer join": ("AB", "B"),
    "full outer join": ("AB", "AB"),
    "unidirectional join": ("A", ""),
}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=100)
@given(timelines("AB"), *(sampled_from(list(options)) for options in (HOLDS, HOLDS, FITS)))
def test_each_event_meets_what_the_other_window_holds(kind, timeline, left, right, on):
    triggering, outer = KINDS[kind]
    seen, expected = {"A": [], "B": []}, []
    for number, (stream, *rest) in enumerate(timeline):
        seen[stream].append(event := (number, *rest))
        if stream == "A":
            pairs = [(number, b[0]) for b in HOLDS[right](seen["B"], event[1]) if FITS[on](event, b)]
        else:
            pairs = [(a[0], number) for a in HOLDS[left](seen["A"], event[1]) if FITS[on](a, event)]
        if stream in triggering:
            expected += pairs or [(number, None) if stream == "A" else (None, number)] * (stream in outer)
    query = f"from A{left} as a {kind} B{right} as b {on} select a.id as i, b.id as j insert into Out"
    assert values(query, timeline) == expected


def test_an_event_that_expires_meets_its_partners_again():
    query = """from A#window.time(1 sec) join B#window.time(5 sec)
        select A.v as a, B.v as b, count() as pairs insert all events into Out"""
    assert run(query, [("A", 0, "p", 1), ("B", 10, "p", 2)]) == [(10, 1, 2, 1), (1000, 1, 2, 0)]


def test_a_stream_joined_to_itself_enters_the_left_side_first():
    query = "from A#window.length(2) as a join A#window.length(2) as b select a.id as i, b.id as j insert into Out"
    assert values(query, [("A", 0, "p", 1)] * 2) == [(0, 0), (1, 0), (0, 1), (1, 1)]


def test_a_named_window_is_searched_and_also_triggers():
    query = """define window Recent (k string, id int) length(1); from A select k, id insert into Recent;
        from B#window.length(1) join Recent on B.k == Recent.k select Recent.id as i, B.id as j insert into Out"""
    timeline = [("A", 0, "p", 0), ("B", 0, "p", 0), ("A", 0, "p", 0), ("B", 0, "q", 0)]
    assert values(query, timeline) == [(0, 1), (2, 1)]


def test_aggregates_over_a_side_with_no_window_start_again_with_each_event():
    query = "from A#window.length(5) join B unidirectional select sum(A.v) as total insert into Out"
    assert values(query, [("A", 0, "p", 1), ("A", 0, "p", 2), ("B", 0, "p", 0), ("B", 0, "p", 0)]) == [(3,), (3,)]


def test_a_sort_window_that_has_overflowed_gives_partners_in_its_order():
    query = "from A#window.sort(2, v) join B select A.v insert into Out"
    timeline = [("A", 0, "p", 3), ("A", 0, "p", 2), ("B", 0, "p", 0), ("A", 0, "p", 1), ("B", 0, "p", 0)]
    assert values(query, timeline) == [(3,), (2,), (1,), (2,)]


TOTALS = "select count() as n, sum(a.v) as i, max(b.v) as j, min(eventTimestamp(a)) as since insert into Out"


def totals(rows):
    lefts, rights = ([row[side][3] for row in rows if row[side] and row[side][3] is not None] for side in (0, 1))
    since = min((a[1] for a, _ in rows if a), default=None)
    return len(rows), sum(lefts) if lefts else None, max(rights, default=None), since


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "unidirectional" not in kind])
@settings(max_examples=100)
@given(timelines("AB"), *(sampled_from(list(options)) for options in (HOLDS, HOLDS, FITS)), sampled_from([3, 4]))
def test_aggregates_are_over_the_join_of_what_the_windows_hold(kind, timeline, left, right, on, width):
    outer, seen, expected = KINDS[kind][1], {"A": [], "B": []}, []
    for number, (stream, *rest) in enumerate(timeline):
        seen[stream].append(event := (number, *rest))
        lefts, rights = (
            HOLDS[window](seen[name], event[1]) or [event] * (name == stream)
            for name, window in (("A", left), ("B", right))
        )
        rows = [(a, b) for a in lefts for b in rights if FITS[on](a, b)]
        rows += [(a, None) for a in lefts if "A" in outer and not any(a is row[0] for row in rows)]
        rows += [(None, b) for b in rights if "B" in outer and not any(b is row[1] for row in rows)]
        expected += [totals(rows)[:width]] * any(event in row for row in rows)
    select = TOTALS if width == 4 else TOTALS.replace(", min(eventTimestamp(a)) as since", "")
    query = f"""from A select k, v insert into L; from B select k, v insert into R;
        from L{left} as a {kind} R{right} as b {on} {select}"""  # With no ids, events can be equal.
    assert values(query, timeline) == expected


@pytest.mark.parametrize(
    "join",
    [
        "from A#window.length(1) unidirectional left outer join B#window.length(3) as b",
        "define table T (k string, v int); from B select k, v insert into T; from A#window.length(1) join T as b",
    ],
)
def test_an_expired_event_takes_out_the_rows_that_it_added_though_it_would_now_find_others(join):
    timeline = [("B", 0, "p", 1), ("A", 0, "p", 0), ("B", 0, "p", 2), ("B", 0, "q", 5), ("A", 0, "q", 0)]
    assert values(f"{join} on A.k == b.k select sum(b.v) as s insert into Out", timeline) == [(1,), (5,)]


def test_a_row_found_by_its_key_may_be_changed_by_the_query_that_gets_it():
    query = """@PrimaryKey('k') define table T (k string, v int); from A select k, v insert into T;
        from B join T on T.k == B.k select T.k, T.v insert into Out; from Out delete T on T.k == k"""
    assert values(query, [("A", 0, "p", 1), ("B", 0, "p", 0), ("B", 0, "p", 0)]) == [("p", 1)]


def test_a_key_with_many_events_finds_all_that_are_in_time():
    query = "from A#window.time(50) join B on A.k == B.k select A.id insert into Out"
    timeline = [*(("A", time, "p", 0) for time in range(120)), ("B", 130, "p", 0)]
    assert values(query, timeline) == [(number,) for number in range(81, 120)]
