import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadpulse.cep import App, AppError
from tests.cep.timelines import on_a, value_of, values

EXPRESSIONS = {
    "1 + 2 * v - -1": 8,
    "-7 / 2": -3,
    "-7 % 2": -1,
    "7 / 2.0": 3.5,
    "v / 0": None,
    "1.5f + 10L + 1e1 + .5d": 22.0,
    "1 MIN 30 sec": 90_000,
    "v > 2 and not (k == 'q') or false": True,
    '"""two\n"lines" """': 'two\n"lines" ',
    "ifThenElse(v > 5, 'big', 'small')": "small",
    "maximum(v, 7, -1) - minimum(v, 7)": 4,
    "convert(2.9, 'int')": 2,
    "convert('x', 'int')": None,
    "convert(12345678.0, 'string')": "1.2345678E7",
    "convert(v > 1, 'string')": "true",
    "cast(list:get(list:create(k, v), 1), 'int') + 1": 4,
    "instanceOfInteger(v) and not instanceOfLong(v)": True,
    "str:concat(k, '-', v, '-', true)": "p-3-true",
    "str:replaceAll('a1b22', '([0-9]+)', '<$1>')": "a<1>b<22>",
    "str:substr('Galle Road', 6, 2)": "Ro",
    "str:substr('ab', 5)": None,
    "str:split('a,b', ',', 1)": "b",
    "str:split('a, b', '(,) ', 1)": "b",
    "str:split('ab', '', 0)": "a",
    "str:regexp(k, str:concat('(', k))": False,
    r"str:regexp('é', '\w')": False,
    r"str:substr('A12', '(?<number>\d+)', 1)": "12",
    "str:trim(' \u00a0x\t')": "\u00a0x",
    "str:locate('a', 'banana', 2)": 3,
    "str:coalesce(v, 1)": 3,
    "convert('inf', 'double')": None,
    "convert(' -1.5e1f', 'double')": -15.0,
    "1 year - 1 month": 335 * 86_400_000,
    "str:fillTemplate('{{2}} {{1}}', k, v)": "3 p",
    "math:round(2.5) + math:round(-2.5)": 1,
    "math:floor(2.7)": 2.0,
    "math:sqrt(-1)": math.nan,
    "math:floor(math:ln(0))": -math.inf,
    "math:power(-10, 401)": -math.inf,
    "math:power(0, -1)": math.inf,
    "math:sinh(-1000)": -math.inf,
    "math:round(math:sqrt(-1))": 0,
    "math:getExponent(0.0)": -1023,
    "math:hex(2.5)": "0x1.4p1",
    "math:hex(-1)": "ffffffff",
    "math:conv('ff', 16, 2)": "11111111",
    "math:round(geo:distance(0, 0, 1, 0))": 111_195,
    "time:dateFormat(86400123L, 'EEE d MMM yyyy HH:mm:ss.SSS')": "Fri 2 Jan 1970 00:00:00.123",
    "time:dateAdd('2024-01-31', 1, 'month', 'yyyy-MM-dd')": "2024-02-29",
    "time:dateDiff('2024-03-01', '2024-02-01', 'yyyy-MM-dd', 'yyyy-MM-dd')": 29,
    "time:extract('hour', '2024-01-31 13:23:44.657')": 13,
    "time:timestampInMilliseconds('1970-01-01 05:30 +0530', 'yyyy-MM-dd HH:mm Z')": 0,
    "time:currentDate()": "1970-01-01",
    "time:date('2024-01-31 13:23:44.657', 'yyyy-MM-dd')": "2024-01-31",
    "time:date('2024-13-32', 'yyyy-MM-dd')": "2025-02-01",
    "time:date('31 January 24', 'd MMM yy')": "2024-01-31",
    "time:date('20240131', 'yyyyMMdd')": "2024-01-31",
    "time:date('soon', 'yyyy-MM-dd')": None,
    "time:dayOfWeek('2024-01-31')": "Wednesday",
    "time:extract('week', '2023-12-31 00:00:00.0')": 1,
    "time:timestampInMilliseconds('12:00:00.5 AM', 'h:mm:ss.SSS a')": 5,
    """time:dateFormat(0L, "h 'o''clock' XXX")""": "12 o'clock Z",
    "time:timezoneConvert('2024-01-31 20:00', 'yyyy-MM-dd HH:mm', 'Asia/Colombo', '+01:00')": "2024-02-01 00:30",
    "time:currentTimestamp('Asia/Colombo')": "1970-01-01 05:30:00",
    "list:join(list:sort(list:add(list:create(5, 1), v), 'asc'), '; ')": "1; 3; 5",
    "list:sort(list:create('b', 'C', 'a'), 'desc')": ["C", "b", "a"],
    "list:sort(list:create(2, 3, 1))": [1, 3, 2],
    "list:add(list:create(1, 2), v, 1)": [1, 3, 2],
    "list:addAll(list:create(1), list:create(1, 2, 2), true)": [1, 2],
    "list:removeByIndex(list:setValue(list:create(1, 2), 1, v), 0)": [3],
    "list:removeByIndex(list:create(1), 1)": None,
    "list:retainAll(list:removeAll(list:create(1, 2, 3, 1), list:create(3)), list:create(1, 3))": [1, 1],
    "list:lastIndexOf(list:create(3, 3, 1), v)": 1,
    "list:containsAny(list:create(1), list:create(1, 2)) and not list:containsAll(list:create(), list:create(1))": True,
}


@pytest.mark.parametrize(("expression", "expected"), EXPRESSIONS.items())
def test_an_expression_has_its_value_and_type(expression, expected):
    assert repr(value_of(expression)) == repr(expected)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        *((f"v {operator} v", False) for operator in ("==", "<", "<=", ">", ">=")),
        ("v != v", True),
        ("not (v > 1)", True),
        ("v + 1", None),
        ("(v + 1) is null", True),
        ("coalesce(v, v, 4)", 4),
        ("default(v, 5)", 5),
        ("math:abs(v)", None),
        ("convert(v, 'bool')", False),
        ("str:concat(k, v)", "p"),
    ],
)
def test_null_has_its_rules(expression, expected):
    assert repr(value_of(expression, value=None)) == repr(expected)


def test_a_registered_function_is_typed_by_its_annotations():
    def half(number: float) -> float | None:
        return number // 2

    assert repr(value_of("my:half(v) + 1", functions={"my:half": half})) == "2.0"
    with pytest.raises(AppError, match=r"my:half\(string\) does not fit my:half\(number\)"):
        value_of("my:half(k)", functions={"my:half": half})


def test_a_registered_function_that_fails_gives_null_and_says_so(caplog):
    assert value_of("broken(v)", functions={"broken": lambda value: value / 0}) is None
    assert "ZeroDivisionError" in caplog.text


def test_running_out_of_memory_is_not_turned_into_null():
    def greedy():
        raise MemoryError

    with pytest.raises(MemoryError):
        value_of("greedy()", functions={"greedy": greedy})


HOSTILE = ["'); import os; ('", '" + str(1) + "', "\\", "{now}", "$", "\n    raise SystemExit\n", "now", "None"]


@given(st.sampled_from(HOSTILE) | st.text(min_size=1).filter(lambda text: not {"`", '"'} & set(text)))
def test_no_name_or_string_reaches_the_generated_python(text):
    def compiled(word):
        return App(f"""define stream `S{word}` (`{word}` string); define table `T{word}` (`{word}` string);
            partition with (`{word}` == \"""{word} \""" as \"""{word} \""" of `S{word}`) begin
            from `S{word}` select \"""{word} \""" as `{word}`, count() as `n{word}`
            group by `{word}` insert into Out end""")

    text = text.lstrip("#") or "x"
    app, out = compiled(text), []
    app.subscribe("Out", out.extend)
    app.send(f"S{text}", [(0, f"{text} ")])
    assert out == [(0, f"{text} ", 1)]
    assert app.source == compiled("harmless").source


def test_a_set_has_each_member_until_its_last_event_has_left():
    query = """from A#window.length(2) select unionSet(createSet(v)) as seen insert into M;
        from M select seen, sizeOfSet(seen) as n insert into Out"""
    assert values(query, on_a(1, 1, 2, 3, 1)) == [([1], 1), ([1], 1), ([1, 2], 2), ([2, 3], 2), ([3, 1], 2)]


@pytest.mark.parametrize("handlers", ["#pol2Cart(*)[y > 1]#window.length(1)", "#window.length(1)#pol2Cart(*)[y > 1]"])
def test_pol2cart_adds_x_and_y_before_or_after_a_window(handlers):
    app, out = App(f"define stream P (angle double, r double); from P{handlers} insert into Out"), []
    app.subscribe("Out", out.extend)
    app.send("P", [(0, 0.0, 5.0), (0, None, 5.0), (0, 30.0, 4.0)])
    assert out == [pytest.approx((0, 30.0, 4.0, 12**0.5, 2.0))]


def test_log_takes_a_level_a_message_and_the_event_and_drops_nothing(caplog):
    caplog.set_level("INFO")
    query = "from A#log('WARN', k, false)[v > 1]#log()#log('OFF', k) select v insert into Out"
    assert values(query, [("A", 0, "one\nline", 1), ("A", 0, "two", 2)]) == [(2,)]
    logged = [(record.levelname, record.message) for record in caplog.records]
    assert logged == [("WARNING", "one line"), ("WARNING", "two"), ("INFO", "(0, 'two', 2, 1)")]
