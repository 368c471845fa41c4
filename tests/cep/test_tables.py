import pytest
from hypothesis import given

from tests.cep.timelines import timelines, values

TABLE = "define table T (k string, v int);"
LIST = "from C join T select T.k, T.v insert into Out"


@pytest.mark.parametrize("annotation", ["", "@PrimaryKey('k')"])
@given(timelines("AABC"))
def test_a_table_behaves_as_a_dictionary(annotation, timeline):
    timeline = [(stream, time, key or "r", value or 0) for stream, time, key, value in timeline]
    totals, expected = {}, []
    for stream, _, key, value in timeline:
        if stream == "A":
            totals[key] = totals.get(key, 0) + value
        elif stream == "B":
            totals = {name: total for name, total in totals.items() if total != value}
        else:
            expected += totals.items()
    query = f"""{annotation} {TABLE}
        from A select k, v update or insert into T set T.v = T.v + v on T.k == k;
        from B delete T on T.v == v; {LIST}"""
    assert values(query, timeline) == expected


@given(timelines("ABC"))
def test_a_lookup_finds_what_a_search_does_in_the_same_order(timeline):
    query = f"""{TABLE} from A select k, v insert into T; from B update T set T.k = k on T.v == v;
        from C join T on %s select T.k, T.v insert into Out"""
    assert values(query % "T.k == C.k", timeline) == values(query % "T.k == C.k or false", timeline)


def test_in_asks_whether_any_row_fits():
    query = f"{TABLE} from A select k, v insert into T; from B[(T.k == k and T.v > v) in T] select id insert into Out"
    assert values(query, [("A", 0, "p", 2), ("B", 0, "p", 1), ("B", 0, "p", 2), ("B", 0, "q", 1)]) == [(1,)]


def test_in_can_stand_in_a_select_and_in_a_condition_on_another_table():
    query = f"""{TABLE} define table U (k string); from A select k, v insert into T; from A select k insert into U;
        from B[(T.v > v and (U.k == T.k) in U) in T]#window.lengthBatch(2)
        select (T.k == k) in T as known, count() as n insert into Out"""
    assert values(query, [("A", 0, "p", 2), ("B", 0, "q", 1), ("B", 0, "q", 2), ("B", 0, "p", 1)]) == [(True, 2)]


def test_a_second_row_with_the_same_key_is_dropped_with_a_warning(caplog):
    query = (
        f"@PrimaryKey('k') {TABLE} from A select k, v insert into T; from B update T set T.k = k on T.v == v; {LIST}"
    )
    timeline = [("A", 0, "p", 1), ("A", 0, "p", 2), ("A", 0, "q", 3), ("B", 0, "p", 3), ("C", 0, "", 0)]
    assert values(query, timeline) == [("p", 1), ("q", 3)]
    assert caplog.text.count("two rows with the primary key 'p'") == 2


def test_rows_can_be_deleted_as_their_events_expire():
    query = f"""{TABLE} from A select k, v insert into T;
        from A#window.time(1 sec) delete T for expired events on T.k == k; {LIST}"""
    assert values(query, [("A", 0, "p", 1), ("C", 999, "", 0), ("C", 1000, "", 0)]) == [("p", 1)]


def test_an_update_that_would_repeat_a_key_changes_no_row_and_numeric_keys_come_in_order():
    query = f"""@PrimaryKey('v') {TABLE} from A select k, v insert into T; from B update T set T.v = %s on T.k == k;
        from C join T on T.k == C.k select T.v insert into Out"""
    timeline = [("A", 0, "p", 2), ("A", 0, "p", 1), ("B", 0, "p", 5), ("C", 0, "p", 0)]
    assert values(query % "v", timeline) == [(1,), (2,)]
    assert values(query % "T.v + 1", timeline) == [(2,), (3,)]
