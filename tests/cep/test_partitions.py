from tests.cep.timelines import on_a, values


def test_an_event_goes_to_every_range_that_it_is_in():
    query = """partition with (v < 3 as 'low' or v > 1 and v < 9 as 'high' of A) begin
        from A select v, count() as n insert into Out; end"""
    assert values(query, on_a(1, 2, 9, 3)) == [(1, 1), (2, 2), (2, 1), (3, 2)]


def test_an_inner_stream_stays_with_its_key():
    query = """partition with (k of A) begin
        from A select v * 2 as twice insert into #Doubled; from #Doubled select sum(twice) as s insert into Out; end"""
    assert values(query, [("A", 0, "p", 1), ("A", 0, "q", 2), ("A", 0, "p", 3)]) == [(2,), (4,), (8,)]


def test_a_stream_with_no_key_reaches_every_key_so_far():
    query = "partition with (k of A) begin from A#window.length(1) join B select A.k, B.v insert into Out; end"
    assert values(query, [("A", 0, "p", 1), ("A", 0, "q", 2), ("B", 0, None, 7)]) == [("p", 7), ("q", 7)]


def test_every_key_gets_its_time_batches_on_the_same_edges():
    query = "partition with (k of A) begin from A#window.timeBatch(1 sec) select k, count() as n insert into Out; end"
    timeline = [("A", 0, "p", 0), ("A", 900, "q", 0), ("A", 1100, "q", 0)]
    assert values(query, timeline) == [("p", 1), ("q", 1), ("q", 1)]


def test_a_pattern_that_has_matched_once_is_remembered_among_many_idle_keys():
    query = "partition with (k of A) begin from a=A[v == 1] -> A[v == 2] within 1 sec select a.k insert into Out; end"
    twice = [("A", 0, "p", 1), ("A", 0, "p", 2)]
    assert values(query, [*twice, *(("A", time, str(time), 2) for time in range(1000)), *twice]) == [("p",)]


def test_purge_forgets_a_key_that_has_been_idle():
    query = """@purge(enable='true', interval='1 sec', idle.period='2 sec')
        partition with (k of A) begin from A select count() as n insert into Out; end"""
    assert values(query, [("A", time, "p", 0) for time in (0, 1500, 9000)]) == [(1,), (2,), (1,)]


def test_keys_of_different_types_are_compared_as_text():
    query = """partition with (k of A, v of B) begin
        from A#window.length(1) join B select A.id as a, B.id as b insert into Out; end"""
    assert values(query, [("A", 0, "1", 0), ("B", 0, "p", 2), ("B", 0, "p", 1)]) == [(0, 2)]
