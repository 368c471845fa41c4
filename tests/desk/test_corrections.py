from roadpulse.desk import recovery
from roadpulse.model.annotated import Spot
from roadpulse.store import corrections
from roadpulse.store.search import Filter, Search
from tests.events import said, stamped

COUNT = """define stream Report (post_id string);
    from Report select convert(count(), 'string') as message insert into CountAlert;"""


def test_the_map_follows_a_dismissal_and_its_undoing_at_once(desk_on):
    with desk_on() as heard:
        heard.send(*stamped([said(0, "a", "heavy", "Borella", id="1"), said(1, "a", "clear", "Borella", id="2")]))
        heard.desk.correct(corrections.dismiss, "2")
        assert heard.desk.now().posts[1].dismissed
        assert heard.conditions["Borella"].level == "heavy"
        heard.desk.correct(corrections.dismiss, "1")
        assert heard.conditions == {}
        heard.desk.correct(corrections.dismiss, "2", False)
        assert not heard.desk.now().posts[1].dismissed
        assert heard.conditions["Borella"].level == "clear"


def test_a_muted_authors_posts_are_kept_and_count_once_unmuted(desk_on):
    with desk_on() as heard:
        heard.desk.correct(corrections.mute, "a")
        heard.send(*stamped([said(0, "A", "heavy", "Borella"), said(1, "b", "heavy", "Borella")]))
        assert (len(heard.posts), len(heard.desk.now().posts), heard.conditions["Borella"].people) == (1, 1, 1)
        heard.desk.correct(corrections.mute, "a", False)
        assert (len(heard.desk.now().posts), heard.conditions["Borella"].people) == (2, 2)
        assert [alert.rule for alert in heard.alerts] == ["jam"]


def test_a_report_that_had_no_place_or_several_can_be_moved(desk_on):
    with desk_on() as heard:
        heard.send(*stamped([said(0, "a", "heavy", id="1"), said(1, "b", "heavy", ["Borella", "Kandy"], id="2")]))
        for post in "12":
            heard.desk.correct(corrections.move, post, Spot("Fort", 6.93, 79.84, 100, None))
        assert {place: now.posts for place, now in heard.conditions.items()} == {"Fort": ["1", "2"]}
        assert Search(heard.desk.store).find(Filter(places=["Fort"])).total == 2
        assert [(alert.rule, alert.place) for alert in heard.alerts] == [("jam", "Fort")]
        heard.desk.correct(corrections.move, "2", None)
        assert {*heard.conditions} == {"Fort", "Borella", "Kandy"}


def test_a_running_total_outlives_a_correction_on_a_long_log(desk_on, monkeypatch):
    monkeypatch.setattr(recovery, "MOST_REPLAYED", 5)
    messages = stamped([said(1000 * n, "a", "heavy", id=str(n)) for n in range(21)])
    with desk_on(rules=COUNT) as heard:  # It leaves a checkpoint.
        heard.send(*messages[:12])
    with desk_on(rules=COUNT) as heard:
        heard.send(*messages[12:20])
        heard.desk.correct(corrections.dismiss, "19")
        assert heard.send(messages[20]).alerts[-1].message == "20"


def test_a_total_goes_on_through_new_rules_and_through_forgetting(desk_on, monkeypatch):
    counter = "from Report select count() as total insert into Counted;"
    monkeypatch.setattr(recovery, "MOST_REPLAYED", 2)
    own = f"{counter} from Counted select convert(total, 'string') as message insert into TotalAlert;"
    with desk_on(rules=f"@app:defaults {own}") as heard:
        heard.play(*(said(1000 * n, "a", "heavy", id=str(n)) for n in range(10)))
    with desk_on(rules=f"@app:defaults(jam_people = 3) {own}") as heard:
        heard.play(said(10_000, "a", "heavy")).desk.forget(post_id="0")
        assert [alert.message for alert in heard.play(said(11_000, "a", "heavy")).alerts] == ["11", "11"]
