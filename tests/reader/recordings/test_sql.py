import pytest
from sqlalchemy import NullPool, create_engine, text

from roadpulse.pipeline.errors import InputError, SetupError
from roadpulse.reader.recordings import Recordings
from tests.postgresql import postgresql
from tests.recorded import POSTS, everything, flat, read


def filled(url):
    with create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool).begin() as db:
        db.execute(text("CREATE TABLE posts (id bigint, created_at timestamptz, author text, words text)"))
        db.execute(text("INSERT INTO posts VALUES (:id, :created_at, :author, :text)"), [flat(post) for post in POSTS])
    return url


@pytest.fixture(scope="module")
def server():
    with postgresql() as url:
        yield filled(url)


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    return filled(f"sqlite:///{tmp_path}/a.db") if request.param == "sqlite" else request.getfixturevalue("server")


def test_a_query_gives_posts_in_its_order_or_in_time_order(url):
    query = "SELECT * FROM posts WHERE words LIKE '%a%' AND author <> ':x' ORDER BY id DESC;"
    recordings = Recordings([], sql=url, query=query, columns={"text": "words"})
    assert everything(recordings.in_file_order()) == POSTS[::-1]
    assert everything(recordings.in_time_order()) == POSTS


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * FROM posts", "found 'id', 'created_at', 'author', 'words'"),
        ("SELECT words AS text FROM posts WHERE id = 0", "no rows"),
        ("SELECT * FROM tweets", "could not answer.*tweets"),
    ],
)
def test_a_query_with_no_posts_says_why(url, query, message):
    with pytest.raises(InputError, match=message):
        read(sql=url, query=query)


@pytest.mark.parametrize("query", ["DROP TABLE posts", "DELETE FROM posts RETURNING words AS text"])
def test_a_query_cannot_change_the_database(url, query):
    with pytest.raises(InputError, match="could not answer"):
        read(sql=url, query=query)
    assert len(read(sql=url, query="SELECT words AS text FROM posts")) == 3


def test_rows_are_fetched_as_they_are_needed(server):
    batches = Recordings(
        [], sql=server, query="SELECT 'jam ' || 1 / (5000 - generate_series(1, 9000)) AS text"
    ).in_file_order()
    assert len(next(batches)) == 1000
    with pytest.raises(InputError, match="division by zero"):
        everything(batches)


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(InputError, match="no such database"):
        read(sql=f"sqlite:///{tmp_path}/a.db", query="SELECT 1")
    assert not list(tmp_path.iterdir())


def test_no_message_repeats_a_password(server):
    for url in server.replace("reader@", "nobody:hunter2@"), "postgresql://a:hunter2@host:port/db", "a:hunter2@host":
        with pytest.raises((InputError, SetupError)) as refusal:
            read(sql=url, query="SELECT 1")
        assert "hunter2" not in str(refusal.value)
