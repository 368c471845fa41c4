"""The printable report: its periods, its figures on a known timeline, its command, and its way from the page."""

import gzip
import re
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import lxml.html
import pytest
import shapely
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from roadpulse.cli.commands.demo import SAMPLE
from roadpulse.cli.main import main
from roadpulse.desk.incidents import actions
from roadpulse.desk.language import CODES, built_in
from roadpulse.model.annotated import Spot
from roadpulse.model.times import to_ms
from roadpulse.reader.recordings import Recordings
from roadpulse.store import incidents
from roadpulse.web.review import periods
from roadpulse.web.review.wording import Wording
from tests.events import PLACES, said, silence
from tests.web.sites import button, colombo, open_desk, served, tell

MARKUP = '<img src=x onerror="alert(1)"> & {{ 7 * 7 }}'
BERLIN = ZoneInfo("Europe/Berlin")


def on(day, clock):
    """The minute of a timeline at this day of March 2024 and time in Colombo. The 4th is a Monday."""
    hour, minute = map(int, clock.split(":"))
    return (day - 4) * 1440 + hour * 60 + minute - 390


def latest(desk, place):
    with desk.store.read() as db:
        return incidents.page(db, incidents.IncidentFilter(places=[place]), 1)[0].id


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """Its clock is at noon on Wednesday the 13th. By then seven incidents count in that week, and two in the last."""
    with open_desk(tmp_path_factory.mktemp("review")) as desk:
        tell(
            desk,
            said(on(4, "00:10"), "amal"),
            said(on(4, "08:00"), "amal", "heavy", "Wellawatte"),
            said(on(6, "11:59"), "amal", None, "Borella", incident="flood"),
            said(on(6, "12:01"), "binu", "heavy", "Kandy"),
            said(on(10, "23:50"), "amal", "heavy", "Dehiwala"),
            said(on(11, "00:20"), "binu", "heavy", "Dehiwala"),  # It began in the week before.
            said(on(11, "00:30"), "amal", None, Spot(MARKUP, 6.93, 79.9, 300, None, MARKUP), incident="hazard"),
            said(on(11, "08:00"), "amal", "heavy", "Wellawatte"),
            said(on(11, "08:10"), "binu", "standstill", "Wellawatte"),
            said(on(11, "08:40"), "amal", "clear", "Wellawatte"),
            said(on(11, "09:00"), "amal", None, "Rajagiriya", incident="event", status="planned"),  # It expires.
            said(on(11, "17:00"), "amal", "heavy", "Maradana", id="wrong"),
            said(on(12, "08:15"), "amal", "heavy", "Galle Road at Wellawatte"),
            said(on(12, "09:25"), "binu", "heavy", "Galle Road at Wellawatte"),
            said(on(12, "14:00"), "amal", None, "Borella", incident="accident"),
            said(on(12, "14:20"), "binu", None, "Kollupitiya", incident="accident"),
        )
        desk.act(actions.merge, latest(desk, "Kollupitiya"), latest(desk, "Borella"))
        tell(
            desk,
            said(on(12, "18:00"), "amal", "heavy", Spot("Galle Road", 6.8, 79.88, 9000, "heavy", "Galle Road")),
            said(on(13, "08:30"), "amal", "moderate", "Wellawatte"),
            said(on(13, "11:00"), "amal", None, "Ward Place", incident="roadworks", status="planned"),
            said(on(13, "11:45"), "binu", None, "Kandy", incident="breakdown"),
            silence(on(13, "12:00")),
        )
        yield desk


@pytest.fixture(scope="module")
def site(desk):
    with served(desk, region=colombo()) as site:
        site.http.post("/api/reports/dismiss", json={"id": "wrong", "dismissed": True}).raise_for_status()
        watch = {"name": "<b>Coast</b>", "roads": ["Galle Road"], "hours": ["07:00-10:00"]}
        site.http.post("/api/watches", json=watch).raise_for_status()
        yield site


def review(site, **query):
    return lxml.html.fromstring(site.http.get("/api/review", params=query).raise_for_status().text)


def texts(page, path):
    spaced = (" ".join(" ".join(node.itertext()).split()) for node in page.xpath(path))
    return [text.replace(" .", ".").replace(" ,", ",") for text in spaced]


def rows(page, name):
    return texts(page, f"//*[@id='{name}']//tr[not(parent::thead)]")


def columns(page, name):
    """The counts that are not 0, by their labels."""
    found = (text.split() for text in texts(page, f"//*[@id='{name}']//g[rect]"))
    return {label: int(count) for count, label, *_ in found}


def report(store, *options):
    return CliRunner().invoke(main, ["report", "--store", str(store), *options], catch_exceptions=False)


def test_a_week_that_is_not_over_is_counted_and_compared_with_the_same_part_of_the_last(site):
    page = review(site)
    assert texts(page, "//header/*") == [
        "Weekly report · Traffic in Colombo",
        "11 – 17 March 2024",
        "Up to 12:00 on Wednesday 13 March 2024: the period is not over.",
    ]
    assert texts(page, "//*[@class='lead']") == [
        "7 incidents were reported, 5 more than in the same part of the week before. Galle Road had the most of any "
        "road, with 4. The worst place was Wellawatte, with 3. The worst hour began at 08:00. The worst day was "
        "Tuesday 12 March."
    ]
    assert texts(page, "//dd") == ["7 +5 from 2", "4 +3 from 1", "1 +1 from 0", "1 +1 from 0"]
    assert rows(page, "kinds") == ["Jams 4 +3", "Crashes 1 +1", "Breakdowns 1 +1", "Hazards 1 +1", "Flooding 0 −1"]
    assert rows(page, "roads") == ["Galle Road 4 +3", f"{MARKUP} 1 +1"]
    assert rows(page, "places") == [
        "1 Wellawatte Galle Road 3 +2",
        "2 Borella 1 same",
        f"3 {MARKUP} 1 +1",
        "4 Kandy off the map 1 +1",
    ]
    assert "Not drawn: 2 " in texts(page, "//figcaption")[0]
    assert columns(page, "hours") == {"00": 1, "08": 3, "11": 1, "14": 1, "18": 1}
    assert columns(page, "days") == {"11": 2, "12": 3, "13": 2}
    assert not page.xpath("//script | //img | //link | //@href | //@src | //*[@class='invented']")


def test_an_expired_incident_lasts_to_its_last_report_and_is_kept_apart_from_those_that_cleared(site):
    page = review(site)
    cleared, expired, once, still_open = texts(page, "//*[@id='durations']//li")
    assert cleared == "1 was called clear, after 40 min."
    assert expired.startswith("2 expired") and "a median of 45 min" in expired and "only to the last report" in expired
    assert (once[:9], still_open) == ("3 expired", "1 is still open.")
    assert rows(page, "durations")[:4] == ["Under 15 min 0 0", "15 – 30 min 0 1", "30 – 60 min 1 0", "1 – 2 h 0 1"]
    assert rows(page, "longest")[:2] == [
        "Galle Road at Wellawatte Jam Tue 12 March, 08:15 2 at least 1 h 10 min",
        "Wellawatte Standstill Mon 11 March, 08:00 2 40 min",
    ]


@pytest.mark.parametrize(
    ("query", "lead", "note"),
    [
        ({"period": "day"}, "2 incidents were reported, 1 more than in the same part of the day", "12:00 on Tuesday"),
        ({"period": "day", "date": "last"}, "3 incidents were reported, 1 more than on the day before.", "Monday 11"),
        ({"period": "day", "date": "2024-03-07"}, "No incidents were reported, 2 fewer than on the day", "Wednesday"),
        ({"date": "last"}, "4 incidents were reported. ", "no comparison with 26 February – 3 March 2024"),
        ({"period": "month", "date": "2024-03"}, "11 incidents were reported. ", "no comparison with February"),
        ({"watch": "b-coast-b"}, "3 incidents were reported, 2 more than", "from 4 – 10 March 2024, up to 12:00"),
    ],
)
def test_each_period_has_its_own_incidents_and_no_comparison_with_a_time_that_the_store_lacks(site, query, lead, note):
    page = review(site, **query)
    assert texts(page, "//*[@class='lead']")[0].startswith(lead)
    assert note in texts(page, "//footer")[0]


@pytest.mark.parametrize("code", CODES[1:])
@pytest.mark.parametrize("query", [{}, {"period": "day", "date": "last"}, {"period": "month", "watch": "b-coast-b"}])
def test_each_language_gives_the_same_numbers_and_leaves_no_english(site, code, query):
    english, other = (review(site, **query, language=each) for each in ("en", code))
    for part in "//header", "//*[@class='lead']", "//dl", "//*[@id='durations']", "//*[@id='longest']", "//footer":
        numbers = [sorted(re.findall(r"\d+", " ".join(texts(page, part)))) for page in (english, other)]
        assert numbers[0] == numbers[1]
    assert other.get("lang") == code
    assert not re.findall(
        r"\b(?:the|at|of|and|March|Mon|Incidents)\b", texts(other, "//body")[0].removesuffix(colombo().credit)
    )


def test_the_command_writes_in_the_desks_language_and_a_users_words_stay_text(desk, site, tmp_path):
    (tmp_path / "roadpulse.toml").write_text('[desk]\nlanguage = "mine.toml"')
    (tmp_path / "mine.toml").write_text('[report]\ntotal = "<i>Tukio {count}|<i>Matukio {count}{zone}"')
    page = lxml.html.fromstring(report(desk.store.path, "--config", tmp_path / "roadpulse.toml").stdout_bytes)
    assert texts(page, "//*[@class='lead']")[0].startswith("<i>Matukio 7 Galle Road had the most")
    page = lxml.html.fromstring(report(desk.store.path, "day", "--language", "pt-BR").stdout_bytes)
    assert texts(page, "//h1") == ["Quarta-feira, 13 de março de 2024"]


def test_a_watchs_map_draws_its_roads_routes_and_areas_where_they_are(site):
    ring = [[79.85, 6.87], [79.87, 6.87], [79.87, 6.88], [79.85, 6.87]]
    shapes = [{"type": "Polygon", "coordinates": [ring]}, {"type": "LineString", "coordinates": ring[:2]}]
    shapes.append({"type": "Point", "coordinates": PLACES["Wellawatte"][1::-1]})
    watch = {"name": "All", "places": ["Wellawatte"], "roads": ["Galle Road"], "shapes": shapes}
    site.http.post("/api/watches", json=watch).raise_for_status()
    page = review(site, watch="all")
    assert page.xpath("//*[@class='watched']/*/@class") == ["area"] * 3 + ["line"] * 2
    disc = shapely.Polygon([pair.split(",") for pair in page.xpath("//*[@class='area']/@d")[2][1:].split()])
    (circle,) = page.xpath("//circle[starts-with(title, 'Wellawatte')]")
    assert disc.centroid.distance(shapely.Point(circle.get("cx"), circle.get("cy"))) < 1
    assert not review(site).xpath("//*[@class='watched']/*")


def test_a_planned_incident_counts_once_it_is_reported_or_vouched_for_and_not_if_it_is_called_off(tmp_path):
    with open_desk(tmp_path) as desk, served(desk) as site:
        places = "Borella", "Dehiwala", "Kandy"
        tell(desk, *(said(0, place, None, place, incident="event", status="planned") for place in places))
        tell(desk, said(60, "binu", None, "Borella", incident="event"))
        desk.act(actions.change_status, latest(desk, "Dehiwala"), "confirm")
        desk.act(actions.change_status, latest(desk, "Kandy"), "close")
        assert rows(review(site), "places") == ["1 Borella 1", "2 Dehiwala Galle Road 1"]


def test_the_demos_posts_mark_each_sheet_as_invented(tmp_path):
    posts = [post for batch in Recordings([str(SAMPLE)], timezone="UTC").in_time_order() for post in batch]
    assert all(post.id.startswith("invented-") and post.author.startswith("demo_") for post in posts)
    with open_desk(tmp_path) as desk:
        tell(desk, said(0, posts[0].author, "heavy", "Borella", id=posts[0].id))
    page = lxml.html.fromstring(report(desk.store.path).stdout_bytes)
    assert [text[:13] for text in texts(page, "//head/title | //article/*[1]")] == ["Invented data"] * 3


@given(st.sampled_from(["day", "week", "month"]), st.integers(10**12, 2 * 10**12))
def test_a_period_holds_the_clock_and_follows_the_one_before_with_no_gap(unit, clock):
    period, last = (periods.choose(unit, when, clock, BERLIN) for when in (None, "last"))
    assert last.start == period.before().start < period.before().end <= last.end == period.start <= clock
    assert period.end == clock + 1


@pytest.mark.parametrize(
    ("unit", "clock", "title", "cut"),
    [
        ("day", "2024-03-31 08:00", "Sunday 31 March 2024", "2024-03-30 08:00"),  # Summer time began that night.
        ("week", "2025-01-01 08:00", "30 December 2024 – 5 January 2025", "2024-12-25 08:00"),
        ("week", "2024-04-30 08:00", "29 April – 5 May 2024", "2024-04-23 08:00"),
        ("month", "2024-04-15 08:00", "April 2024", "2024-03-15 08:00"),
        ("month", "2024-03-30 08:00", "March 2024", None),  # February has no such day, and counts whole.
    ],
)
def test_the_period_before_is_cut_by_the_calendar_and_the_wall_clock(unit, clock, title, cut):
    clock, cut = (time and to_ms(datetime.fromisoformat(time).replace(tzinfo=BERLIN)) for time in (clock, cut))
    period = periods.choose(unit, None, clock, BERLIN)
    assert (Wording(built_in()).period(period), period.before().cut) == (title, cut and cut + 1)


def test_the_command_writes_what_the_api_gives_while_the_desk_runs(desk, site, tmp_path):
    report(desk.store.path, "day", "--date", "last", "--watch", "<b>Coast</b>", "-o", tmp_path / "a.html")
    answer = site.http.get("/api/review", params={"period": "day", "date": "last", "watch": "b-coast-b"})
    assert (tmp_path / "a.html").read_bytes() == answer.content
    assert "· <bdi>&lt;b&gt;Coast&lt;/b&gt;</bdi> · 07:00-10:00" in answer.text
    assert report(desk.store.path).stdout_bytes == site.http.get("/api/review").content


def test_the_command_reads_a_store_of_the_first_format(tmp_path):
    (store := tmp_path / "old.db").write_bytes(gzip.decompress(Path("tests/store/format-1.db.gz").read_bytes()))
    exported = CliRunner().invoke(main, ["export", "--incidents", "--store", str(store)]).stdout.splitlines()
    page = lxml.html.fromstring(report(store, "month").stdout_bytes)
    assert int(texts(page, "//dd/b")[0]) == sum('"status":"planned"' not in line for line in exported) > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--date", "13/03/2024"], "is not a date"),
        (["--date", "0001-01-01"], "is not a date"),
        (["--date", "2024-03-18"], "nothing of 18 – 24 March 2024. It runs from 2024-03-04 to 2024-03-13."),
        (["month", "--date", "last"], "nothing of February 2024"),
        (["--watch", "nowhere"], "There is no watch 'nowhere'"),
        (["--out", "STORE"], "is not an HTML file"),
    ],
)
def test_a_mistake_is_explained(desk, options, message):
    result = report(desk.store.path, *(str(desk.store.path) if each == "STORE" else each for each in options))
    assert result.exit_code and message in result.stderr and not result.stdout


def test_an_empty_store_says_so(tmp_path):
    with open_desk(tmp_path) as desk:
        assert "no posts yet" in report(desk.store.path).stderr


def test_the_page_opens_and_saves_a_report_that_asks_for_nothing_and_prints_on_two_sheets(site, page, tmp_path):
    page.goto(f"{site.url}/#view=history")
    button(page, "Printable report").click()
    dialog = page.get_by_role("dialog", name="A printable report")
    expect(dialog.get_by_label("That includes")).to_have_value("2024-03-13")
    dialog.get_by_label("That includes").fill("2024-05-01")
    expect(dialog.get_by_role("alert")).to_contain_text("It runs from 2024-03-04 to 2024-03-13")
    expect(button(dialog, "Open")).to_be_disabled()
    dialog.get_by_label("That includes").fill("2024-03-12")
    dialog.get_by_label("Period").select_option("day")
    dialog.get_by_label("Where").select_option("<b>Coast</b>")
    with page.context.expect_page() as opened:
        button(dialog, "Open").click()
    expect(opened.value).to_have_title("<b>Coast</b>, Tuesday 12 March 2024")
    expect(opened.value.locator("h1")).to_have_css("font-size", "30px")  # The server's policy lets its style through.

    button(page, "Printable report").click()
    with page.expect_download() as saved:
        button(dialog, "Download").click()
    assert saved.value.suggested_filename == "traffic-2024-W11.html"
    saved.value.save_as(file := tmp_path / "saved.html")
    page.goto("about:blank")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    expect(page.locator("#places th", has_text=MARKUP)).to_be_visible()
    expect(page.locator(".map .land")).to_have_css("fill", "rgb(244, 243, 238)")
    assert requests == [file.as_uri()]
    assert page.pdf(format="A4").count(b"/Type /Page\n") == 2
