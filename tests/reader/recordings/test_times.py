from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadpulse.pipeline.errors import InputError
from roadpulse.reader.recordings import Recordings
from roadpulse.reader.recordings.times import read_time
from tests.recorded import at, everything, read, real_id, table, write

INSTANT = at(2018, 8, 20, 2, 25)  # 07:55 in Colombo.


@pytest.fixture
def times(tmp_path):
    def times(*written, key="1", **options):
        path = write(tmp_path / "a.csv", table([["id", "Posted", "text"], *([key, each, "jam"] for each in written)]))
        return [post.created_at for post in read(path, **{"default_timezone": "Asia/Colombo", **options})]

    return times


@pytest.mark.parametrize(
    "written",
    [
        *("8/20/2018 7:55 AM", "20.08.2018 07:55", "20/8/18 7:55:00", "20-08-2018, 07:55", "2018/08/20 07:55"),
        *("2018-08-20 07:55", "2018-08-20 07:55:00 AM", "2018-08-20 7:55", "20-Aug-18 7:55", "20180820T075500"),
        *("August 20, 2018 at 07:55AM", "7:55 AM · Aug 20, 2018", "7:55 a.m. - 20 Aug 2018", "8/20/2018 7:55\u202fAM"),
        *(
            "2018-08-20T02:25:00Z",
            "2018-08-20T02:25:00.000000000Z",
            "2018-08-20 02:25:00 UTC",
            "2018-08-19 18:25 -0800",
        ),
        *("2018-08-20 02:25:00+00", "2018-08-20 07:55:00 +0530", "2018-08-20 10:25 Asia/Manila"),
        *("Sun Aug 19 19:25:00 PDT 2018", "Mon Aug 20 02:25:00 +0000 2018", "Mon, 20 Aug 2018 02:25:00 GMT"),
        *("Mon Aug 20 2018 07:55:00 GMT+0530 (India Standard Time)", "8/19/2018 10:25 PM EDT", "Mon 20/08/2018 07:55"),
        *("1534731900", "1534731900.0", "1534731900000", "1534731900000000", "1534731900000000000", "1.5347319000E+9"),
        *("43332.329861111", "43332,329861111", "20180820075500"),
        *("20-8-2018 07:55", "8-20-2018 7:55 AM", "20.8.2018 7.55.00", "2018-08-20 07.55", "20 Aug 2018, 7.55 AM"),
    ],
)
def test_each_way_of_writing_a_time_gives_the_instant(times, written):
    assert times(written) == [INSTANT]


def test_a_zone_is_never_passed_over(times):
    assert times("Aug 20 2018 7 PM PDT", "Aug 20 2018 11am UTC", "Aug 20 2018 7h55 +0200") == [
        at(2018, 8, 21, 2, 0),
        at(2018, 8, 20, 11, 0),
        None,
    ]


@pytest.mark.parametrize("form", ["{}-{}-2021", "{}/{}/2021", "{}.{}.21", "{:02}-{:02}-2021"])
def test_day_and_month_are_settled_whatever_their_widths(times, form):
    days = [(12, 4), (4, 12), (13, 4)]
    written = [form.format(*day) for day in days]
    assert times(*written, timezone="UTC") == [at(2021, month, day, 0, 0) for day, month in days]
    for doubtful in written[:2]:
        with pytest.raises(InputError, match="--day-first"):
            times(doubtful)


def test_the_first_and_last_instants_that_have_a_date_can_be_sorted(tmp_path):
    rows = [["date", "text"], ["9999-12-31T23:59:59.9999999Z", "last"], ["0001-01-01T00:00:00Z", "first"]]
    recordings = Recordings([write(tmp_path / "a.csv", table(rows))])
    assert [post.text for posts in recordings.in_time_order() for post in posts] == ["first", "last"]
    assert [time.year for time in recordings.span] == [1, 9999]


def test_twelve_in_the_morning_is_midnight(times):
    assert times("8/20/2018 12:05 AM", "8/20/2018 12:05 PM", timezone="UTC") == [
        at(2018, 8, 20, 0, 5),
        at(2018, 8, 20, 12, 5),
    ]


def test_the_stated_zone_outranks_the_regions_and_keeps_its_summer_time(times):
    written = "2018-01-20 07:55", "2018-08-20 07:55", "2018-08-20 07:55Z"
    expected = [at(2018, 1, 20, 12, 55), at(2018, 8, 20, 11, 55), at(2018, 8, 20, 7, 55)]
    assert times(*written, timezone="America/New_York") == expected


def test_with_no_zone_anywhere_the_message_names_the_option(times):
    with pytest.raises(InputError, match=r"line 2: '2018-08-20 07:55' in column 'Posted' has no time zone.*--timezone"):
        times("2018-08-20 07:55", default_timezone=None)


def test_a_zone_name_that_could_be_several_is_not_guessed(times):
    written = "2018-08-20 07:55:00 IST"
    with pytest.raises(InputError, match=r"'IST'.*--timezone"):
        times(written)
    assert times(written, key=real_id(INSTANT)) == times(written, timezone="Asia/Colombo") == [INSTANT]
    assert times("2018-08-20 10:25 PST", default_timezone="Asia/Manila") == [INSTANT]


def test_cst_is_american_only_in_america(times):
    for zones in ({}, {"timezone": "UTC"}):
        with pytest.raises(InputError, match=r"'CST'.*--timezone"):
            times("2018-08-20 10:25 CST", **zones)
    assert times("2018-08-20 10:25 CST", timezone="Asia/Shanghai") == [INSTANT]
    assert times("2018-08-19 20:25 CST", default_timezone="America/Edmonton") == [INSTANT]


def test_dates_that_could_be_either_way_are_not_guessed(times):
    with pytest.raises(InputError, match=r"column 'Posted' has '03/04/2021 08:00'.*--day-first or --month-first"):
        times("04/04/2021 08:00", "03/04/2021 08:00")
    assert times("03/04/2021", timezone="UTC", day_first=True) == [at(2021, 4, 3)]
    assert times("03/04/2021", timezone="UTC", day_first=False) == [at(2021, 3, 4)]
    assert times("04/04/2021", timezone="UTC") == [at(2021, 4, 4)]


@pytest.mark.parametrize(("last", "first"), [("13/04/2021", at(2021, 4, 3)), ("04/13/2021", at(2021, 3, 4))])
def test_one_date_far_down_the_file_settles_all_before_it(times, last, first):
    assert times(*["03/04/2021"] * 40_000, last, timezone="UTC") == [first] * 40_000 + [at(2021, 4, 13)]


def test_dates_of_both_orders_in_one_column_are_refused(times):
    with pytest.raises(InputError, match=r"line 3.*'04/13/2021', but line 2 has '13/04/2021'"):
        times("13/04/2021", "04/13/2021")


@pytest.mark.parametrize(
    "written", ["soon", "Aug 20", "07:55", "1.53E+12", "2018-02-30", "8/20/2018 7:55 Eastern", "7"]
)
def test_what_is_not_a_whole_time_is_not_made_one(times, caplog, written):
    assert times(written) == [None]
    assert f"line 2: {written!r} cannot be read" in caplog.text
    assert times(written, key=real_id(INSTANT)) == [INSTANT]


def test_a_real_id_gives_the_time_of_day_that_a_date_lacks(times):
    assert times("2018-08-20", key=real_id(INSTANT)) == [INSTANT]
    assert times("2019-08-20", key=real_id(INSTANT), timezone="UTC") == [at(2019, 8, 20)]


@pytest.mark.parametrize("written", ["2018-08-20 02:25", "2018-08-20 07:55:00", "8/19/2018 7:25 PM"])
@pytest.mark.parametrize("zones", [{}, {"default_timezone": None}, {"timezone": "Europe/Berlin"}])
def test_an_id_tells_which_zone_a_time_is_in(times, written, zones):
    assert times(written, key=real_id(INSTANT), **zones) == [INSTANT]


def test_an_id_that_fits_no_zone_changes_nothing(times):
    assert times("2018-08-20 02:31", key=real_id(INSTANT), timezone="UTC") == [at(2018, 8, 20, 2, 31)]


def test_a_unix_time_beside_a_local_one_puts_a_repeated_hour_in_order(tmp_path):
    rows = (
        "timestamp,unix_timestamp,text\n2024-11-03 01:10:00,1730614200,second\n2024-11-03 01:50:00,1730613000,first\n"
    )
    posts = everything(
        Recordings([write(tmp_path / "a.csv", rows)], default_timezone="America/New_York").in_time_order()
    )
    assert [(post.text, post.created_at) for post in posts] == [
        ("first", at(2024, 11, 3, 5, 50)),
        ("second", at(2024, 11, 3, 6, 10)),
    ]


@pytest.mark.parametrize(("time", "offset"), [("07:55:00", "+0530"), ("07:55:00", "530"), ("03:25:00", "+0000")])
def test_twints_offset_is_read_even_from_a_spreadsheet_or_another_season(tmp_path, time, offset):
    path = write(
        tmp_path / "a.csv", f"id,date,time,timezone,tweet\n{real_id(INSTANT)},2018-08-20,{time},{offset},jam\n"
    )
    assert read(path)[0].created_at == INSTANT


@pytest.mark.parametrize(
    ("day", "time", "expected"),
    [
        ("8/20/2018 12:00:00 AM", "7:55 AM", INSTANT),
        ("43332", "0.329861111", INSTANT),
        ("2018-08-20", "1534731900", INSTANT),
        ("2018-08-20 07:55", "NA", INSTANT),
        ("2018-08-20", "morning", None),
    ],
)
def test_a_date_and_a_time_in_two_columns_are_one_instant(tmp_path, day, time, expected):
    path = write(tmp_path / "a.csv", f"date,time,text\n{day},{time},jam\n")
    assert read(path, timezone="Asia/Colombo")[0].created_at == expected


def test_a_replay_skips_a_post_with_no_time_and_refuses_a_file_with_none(tmp_path):
    recordings = Recordings([write(tmp_path / "a.csv", "date,text\n,lost\n1534731900,kept\n")])
    assert [post.text for post in everything(recordings.in_time_order())] == ["kept"]
    assert recordings.skipped == {"no time": 1}
    for name, content in {"b.csv": "id,text\n1,jam\n", "c.txt": "jam at Kelaniya\n"}.items():
        with pytest.raises(InputError, match=f"{name}.*time.*only `annotate`"):
            everything(Recordings([tmp_path / "a.csv", write(tmp_path / name, content)]).in_time_order())


@given(
    st.datetimes(datetime(2006, 1, 1), datetime(2068, 1, 1)),  # noqa: DTZ001
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%I:%M:%S %p %d.%m.%y", "%d %B %Y %H:%M:%S", "%c", "%Y/%m/%d %H:%M:%S"]),
)
def test_any_time_comes_back_from_the_usual_formats(time, form):
    assert read_time(f"{time:{form}}", True)[0].replace(tzinfo=UTC) == time.replace(microsecond=0, tzinfo=UTC)
