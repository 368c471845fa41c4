import pytest

from roadpulse.cep import App, AppError, LimitError, Limits

APP = """define stream Speed (road string, speed int);
    @PrimaryKey('road') define table Latest (road string, speed int);
    define window Recent (road string, speed int) %s;
    from Speed update or insert into Latest on Latest.road == road;
    from Speed insert into Recent;"""


def fed(window="length(3)"):
    app = App(APP % window, 0)
    app.send("Speed", [(0, "a", 10), (1000, "b", 50), (2000, "c", 10), (3000, "a", 30)])
    return app


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("from Latest", [("a", 30), ("b", 50), ("c", 10)]),
        ("from Latest as l on l.road == 'b' select speed;", [(50,)]),
        ("from Latest on speed == 10 select road", [("c",)]),
        ("from Latest select road order by speed desc limit 2 offset 1", [("a",), ("c",)]),
        ("from Latest select count() as n, max(speed) as top", [(3, 50)]),
        ("from Latest on speed > 99 select count() as n", []),
        ("from Latest select sum(speed) as total having total < 90", []),
        ("from Recent on Latest.speed == speed in Latest select road", [("b",), ("c",), ("a",)]),
        ("from Latest on road == 'a' select str:concat(*) as both, currentTimeMillis() as now", [("a30", 3000)]),
    ],
)
def test_a_query_reads_and_changes_nothing(query, rows):
    app = fed()
    before = app.snapshot()
    assert [app.query(query), app.query(query, read_only=True)] == [rows, rows]
    assert app.snapshot() == before


@pytest.mark.parametrize(
    ("window", "roads"),
    [
        ("time(2 sec)", "ca"),
        ("lengthBatch(3) output current events", "abc"),
        ("sort(2, speed)", "ac"),
        ("session(1500, road)", "ca"),
        ("delay(1500)", "ca"),
        ("expression('sum(speed) < 50')", "ca"),
        ("length(0)", ""),
    ],
)
def test_a_named_window_gives_what_a_join_would_find(window, roads):
    assert "".join(road for (road,) in fed(window).query("from Recent select road")) == roads


@pytest.mark.parametrize(
    ("query", "table"),
    [
        ("select 'd' as road, 5 as speed insert into Latest", "a30 b50 c10 d5"),
        ("delete Latest on Latest.speed < 40", "b50"),
        ("delete Latest on road == 'a'", "b50 c10"),
        ("select 20 as least delete Latest on Latest.speed < least", "a30 b50"),
        ("update Latest set Latest.speed = Latest.speed + 1 on Latest.road != 'a'", "a30 b51 c11"),
        ("select 'b' as road, 5 as speed update or insert into Latest on Latest.road == road", "a30 b5 c10"),
        ("select 'd' as road, 5 as speed update or insert into Latest on Latest.road == road", "a30 b50 c10 d5"),
    ],
)
def test_a_query_can_change_a_table_unless_it_is_read_only(query, table):
    app = fed()
    with pytest.raises(AppError, match="only a query that reads"):
        app.query(query, read_only=True)
    assert app.query(query) == []
    app.restore(app.snapshot())
    assert " ".join(f"{road}{speed}" for road, speed in app.query("from Latest")) == table


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("from »Speed", "no table, named window or aggregation"),
        ("from Latest select »sped", "Did you mean 'speed'?"),
        ("from Latest »within 1L, 2L per 'sec'", "for an aggregation"),
        ("from Latest »insert into Latest", "the end of the query"),
        ("select 'a' as road insert into »Latest", "but this gives it (road string)"),
        ("select 'a' as road, 1 as speed insert into »Speed", "no table 'Speed'"),
        ("»drop Latest", "expected 'from'"),
    ],
)
def test_a_mistake_is_named_where_it_stands(query, cause):
    with pytest.raises(AppError) as caught:
        fed().query(query.replace("»", ""))
    assert cause in caught.value.cause
    assert caught.value.column == query.index("»") + 1


def test_rows_have_named_columns_and_a_query_can_be_limited():
    app = fed()
    assert app.query("from Latest select avg(speed) as mean").columns == (("mean", "double"),)
    for limits in (Limits(max_rows=2), Limits(max_work=2)):
        assert app.query("from Latest on road == 'a'", limits=limits) == [("a", 30)]
        with pytest.raises(LimitError):
            app.query("from Latest", limits=limits)
