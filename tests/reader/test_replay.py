import math
import threading

import pytest

from roadpulse.model.posts import Post
from roadpulse.model.times import to_ms
from roadpulse.reader.publisher import Publisher
from roadpulse.reader.replay import Replay
from tests.events import at
from tests.programs import eventually


class Sent(list):
    def send(self, messages, receipt=None):
        self.extend(messages)


def posts(*minutes):
    return [Post(id=str(minute), created_at=at(minute), text="Jam") for minute in minutes]


@pytest.mark.parametrize("speed", [3000, math.inf])
def test_every_post_is_numbered_in_order_and_no_tick_passes_one(speed):
    sent, replay = Sent(), Replay(speed)
    replay.play([posts(0, 1, 20), posts(21, 50)], Publisher(sent), threading.Event())
    assert [message.post.id for message in sent if message.post.id] == ["0", "1", "20", "21", "50"]
    assert [message.stamp.seq for message in sent] == list(range(len(sent)))
    assert (times := [message.post.created_at for message in sent]) == sorted(times)
    assert replay.finished


def test_with_no_speed_chosen_a_silent_year_is_hurried_through():
    replay = Replay()
    replay.play([posts(0, 525_600)], Publisher(Sent()), threading.Event())
    assert replay.posts == 2


def test_a_slow_replay_ticks_between_posts_and_can_be_stopped():
    sent, replay, stop = Sent(), Replay(1), threading.Event()
    player = threading.Thread(target=replay.play, args=([posts(0, 60)], Publisher(sent), stop))
    player.start()
    eventually(lambda: len(sent) >= 3)
    stop.set()
    player.join()
    assert [message.post.id for message in sent[:3]] == ["0", "", ""]
    assert not replay.finished


def test_a_slow_replay_hurries_to_where_an_earlier_run_stopped_and_goes_on_at_its_own_pace():
    sent, replay, stop = Sent(), Replay(1), threading.Event()
    replay.resume_at = to_ms(at(90))
    player = threading.Thread(target=replay.play, args=([posts(0, 30), posts(60, 120)], Publisher(sent), stop))
    player.start()
    eventually(lambda: len(sent) >= 4)
    stop.set()
    player.join()
    assert [message.post.id for message in sent[:4]] == ["0", "30", "60", ""]
    assert at(90) <= sent[3].post.created_at < at(92) and not replay.catching_up
