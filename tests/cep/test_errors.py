import pickle
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadpulse.cep import App, AppError
from tests.cep.queries import QUERIES
from tests.cep.timelines import STREAMS

TOTALS = "define aggregation G from A select count() as n aggregate every sec ... min"


def test_an_error_shows_the_line_a_caret_the_cause_and_a_near_name():
    with pytest.raises(AppError) as caught:
        App("define stream Report (speed double);\r\nfrom Report[sped < 10] insert into Slow;")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.column) == (2, 13)
    assert str(error) == (
        "line 2, column 13: there is no attribute 'sped' here. Did you mean 'speed'?\n"
        "    from Report[sped < 10] insert into Slow;\n"
        "                ^"
    )


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("from »a insert into Out", "Did you mean 'A'?"),
        ("from A[k »> 3] insert into Out", "'>' cannot take string and int"),
        ("from A[v »= 3] insert into Out", "write '=='"),
        ("from A[»v] insert into Out", "must be true or false"),
        ("from A[k == »'p] insert into Out", "never closed"),
        ("from A[»sum(v) > 3] insert into Out", "is an aggregate"),
        ("from A select »sum(k) as s insert into Out", "sum(string) does not fit sum(number)"),
        ("from A select »str:uper(k) as s insert into Out", "Did you mean 'str:upper'?"),
        ("from A select »v + 1 insert into Out", "needs a name"),
        ("from A select k, »k insert into Out", "selected twice"),
        ("from A select k having »v > 1 insert into Out", "no attribute 'v'"),
        ("from A select k having k »> 1 insert expired events into Out", "cannot take string and int"),
        ("define table T (k int); from A update T for expired events set »k = 'p' on true", "T.k is of type int"),
        ("from A select k insert into »B", "B has (k string, v int, id int), but this gives it (k string)"),
        ("from A select k insert »Out", "expected 'into'"),
        ("from A insert into »#Inner", "only in a partition"),
        ("from A#window.»tme(1 sec) insert into Out", "Did you mean 'time'?"),
        ("from A#window.length(»'five') insert into Out", "length(count)"),
        ("from A#window.timeBatch(»0) insert into Out", "more than 0"),
        ("from A join B select »k insert into Out", "write A.k or B.k"),
        ("from every a=A -> not »B select a.k insert into Out", "'not' needs 'for'"),
        ("from a=»A* select a.k insert into Out", "a step that must happen"),
        ("from a=A -> b=B», c=C select a.k insert into Out", "cannot be mixed"),
        ("define table T (k string); from »T insert into Out", "is a table"),
        ("»@PrimaryKey('key') define table T (k string)", "no attribute 'key'"),
        ("»@Index('k', 'v') define table T (k string, v int)", "names one attribute"),
        ("»@IndexBy('k') define table T (k string)", "write @PrimaryKey or @Index"),
        ("from A#window.session(1 sec, »1 sec) insert into Out", "no more arguments"),
        ("@info(name='n') from A insert into B; »@info(name='n') partition with", "already named 'n'"),
        ("define stream »A (k string)", "already defined"),
        ("from A[str:regexp(k, »'(')] insert into Out", "this regex cannot be read"),
        ("from A select time:date(k, »'yyyy-qq') as d insert into Out", "'q' is not one of the letters"),
        ("from A select »math:percentile(v, 0.0) as p insert into Out", "more than 0 and at most 100"),
        ("from A select »str:groupConcat(k, k) as p insert into Out", "must be constants"),
        ("from A »outer join B select A.k insert into Out", "'full outer join'"),
        ("define trigger »T at 'noon'", "not a cron expression"),
        ("»@app:timezone('Mars/Olympus') define stream D (k string)", "name a time zone"),
        ("from A#window.cron(»5) insert into Out", "a cron expression in quotes"),
        ("from A#window.expression('count() < »sped') insert into Out", "no attribute 'sped'"),
        ("from A#window.expression('»v') insert into Out", "must be true or false"),
        ("from A#window.lossyFrequent(»1.5, 0.1) insert into Out", "at most 1"),
        ("from A#»log('loud', k) insert into Out", "does not fit #log("),
        ("from A#»pol2Cart(v, v) insert into Out", "which are doubles"),
        ("from A#»nope() insert into Out", "the stream functions are"),
        ("from A select »maximum(*) as most insert into Out", "maximum(string, int, int)"),
        ("define aggregation G from A select »stdDev(v) as s aggregate every sec", "takes only sum"),
        ("define aggregation G from A select k aggregate by »v every sec", "a long or a string"),
        ("define aggregation G from A select k aggregate every »week", "expected 'sec'"),
        ("define aggregation G from A select k aggregate every »day ... sec", "finest granularity first"),
        (f"@purge(»@retentionPeriod(sec='1 min')) {TOTALS}", "at least 2 min"),
        (f"@purge(»@retentionPeriod(day='all')) {TOTALS}", "no granularity 'day'"),
        (f"{TOTALS}; from »G insert into Out", "is an aggregation"),
        (f"{TOTALS}; from B join »G select G.n insert into Out", "say which rows"),
        (f"{TOTALS}; from B join G »within 1L, 2L per 'days' select G.n insert into Out", "seconds or minutes"),
        (f"{TOTALS}; from B join G »within 2L, 1L per 'sec' select G.n insert into Out", "before its end"),
        (f"{TOTALS}; from B join G »within '2025-**-01 **:**:**' per 'sec' select G.n insert into Out", "not a time"),
        ("from A join B »within 1L, 2L per 'sec' select A.k insert into Out", "a join with an aggregation"),
        ("»@source(type='http') define stream D (k string)", "App.send"),
        ("»@sink(type='log') define stream D (k string)", "App.subscribe"),
        ("define »function f[javascript] return int { return 1; }", "script functions are not"),
        ("»@store(type='rdbms') define table T (k string)", "@store is not supported"),
    ],
)
def test_a_mistake_is_named_where_it_stands(query, cause):
    with pytest.raises(AppError) as caught:
        App(f"{STREAMS}\n{query.replace('»', '')}")
    assert cause in caught.value.cause
    assert (caught.value.line, caught.value.column) == (2, query.index("»") + 1)


@pytest.mark.parametrize(
    "query",
    [
        f"from A[{'(' * 9999}true{')' * 9999}] insert into Out",
        f"from A[{'not ' * 9999}true] insert into Out",
        f"from A[v{' + 1' * 9999} > 0] insert into Out",
        f"from A[v > {'9' * 9999}] insert into Out",
        f"from {'(' * 9999}A{')' * 9999} insert into Out",
        f"from A{' -> A' * 9999} select 1 as one insert into Out",
        "@a(" * 9999,
        " " * 250_000,
    ],
    ids=len,
)
def test_a_text_past_a_limit_is_refused_in_a_short_message(query):
    with pytest.raises(AppError, match=r"at most|more than 50 levels|too large") as caught:
        App(STREAMS + query)
    assert len(str(caught.value)) < 400


def test_a_long_list_of_alternatives_is_not_nesting():
    app, out = App(f"{STREAMS} from A[{' or '.join(f'v == {n}' for n in range(2000))}] select v insert into Out"), []
    app.subscribe("Out", out.extend)
    app.send("A", [(0, "p", 1999, 0), (0, "p", 2000, 0)])
    assert out == [(0, 1999)]


WORDS = [re.findall(r"\w+|'\w*'|->|[=<>!]=|\S", query) for query in QUERIES]


@settings(max_examples=300)
@given(
    st.sampled_from(WORDS),
    st.integers(0, 99),
    st.integers(0, 2),
    st.sampled_from(sorted({w for q in WORDS for w in q})),
)
def test_a_damaged_app_is_refused_or_runs(words, at, removed, added):
    at %= len(words)
    with suppress(AppError):
        app = App(STREAMS + " ".join([*words[:at], added, *words[at + removed :]]))
        for time, stream in enumerate("ABCAABBC"):
            app.send(stream, [(time * 700, "p", time % 3 or None, time)])
        assert app.clock == 4900
