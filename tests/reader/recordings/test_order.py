import tracemalloc
from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from roadpulse.model.posts import Post
from roadpulse.reader.recordings import Recordings
from tests.recorded import POSTS, ROWS, at, bare, everything, flat, lines, page, read, table, write

FIRST, SECOND, LONG = POSTS
START = at(2022, 6, 2)


def numbered(minutes):
    times = (START + timedelta(minutes=each) for each in minutes)
    return [Post(id=str(number), created_at=time, author="a", text="jam") for number, time in enumerate(times)]


def test_pages_newest_first_and_files_that_overlap_give_each_post_once_in_time_order(tmp_path):
    paths = write(tmp_path / "a", lines([page([LONG, SECOND]), page([FIRST])])), write(tmp_path / "b", table(ROWS[:3]))
    recordings = Recordings(paths)
    assert bare(everything(recordings.in_time_order())) == POSTS
    assert (recordings.count, recordings.span) == (3, (FIRST.created_at, LONG.created_at))
    assert recordings.skipped == {"read twice": 2}
    assert bare(read(*paths)) == [LONG, SECOND, FIRST, FIRST, SECOND]


def test_of_two_copies_the_one_with_the_whole_text_stays(tmp_path):
    path = write(tmp_path / "a", lines([flat(replace(LONG, text=LONG.text[:140])), flat(LONG)]))
    assert everything(Recordings([path]).in_time_order()) == [LONG]


def test_different_posts_with_one_row_number_both_stay_and_get_different_ids(tmp_path):
    first, second = replace(FIRST, id="1"), replace(SECOND, id="1")
    paths = (
        write(tmp_path / "a", lines([flat(first)])),
        write(tmp_path / "b", lines(map(flat, [second, first, second]))),
    )
    one, other = everything(Recordings(paths).in_time_order())
    assert (one, replace(other, id="1")) == (first, second)
    assert other.id.startswith("1-")


@settings(max_examples=40)
@given(minutes=st.lists(st.integers(0, 5), min_size=1, max_size=20), overlap=st.integers(1, 20))
def test_posts_of_one_instant_go_by_their_ids_whatever_the_files_order(tmp_path_factory, minutes, overlap):
    posts = numbered(minutes)
    path = write(tmp_path_factory.mktemp("order") / "a", lines(map(flat, posts[::-1] + posts[:overlap])))
    assert everything(Recordings([path]).in_time_order()) == sorted(posts, key=lambda post: post.created_at)


def test_progress_rises_to_one_in_either_order(tmp_path):
    recordings = Recordings([write(tmp_path / name, lines(map(flat, numbered(range(6000))))) for name in "ab"])
    for batches in recordings.in_file_order(), recordings.in_time_order():
        shares = [recordings.progress() for _ in batches]
        assert shares == sorted(shares)
        assert 0 < shares[0] < 0.4 < recordings.progress() == 1


def test_memory_does_not_grow_with_the_number_of_posts(tmp_path):
    def peak(count):
        path = write(tmp_path / "a", lines(map(flat, numbered(range(count, 0, -1)))))
        tracemalloc.start()
        try:
            assert sum(map(len, Recordings([path]).in_time_order())) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(40_000) < 1.2 * peak(10_000)
