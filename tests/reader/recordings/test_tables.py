import csv
import re

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from roadpulse.model.posts import Point, Post
from roadpulse.pipeline.errors import InputError
from roadpulse.reader.recordings import files
from tests.recorded import POSTS, ROWS, at, escaped, read, read_and_count, real_id, table, write, x_time

FIRST, SECOND, LONG = POSTS


def under(header, cells):
    return table([header.split(","), *map(cells, POSTS)])


SAVED = {
    "clean": table(ROWS),
    "Windows": "\ufeff" + table(ROWS).replace("\n", "\r\n"),
    "old Mac": table(ROWS).replace("\n", "\r"),
    "semicolons": "sep=;\n" + table(ROWS, delimiter=";"),
    "tabs": table(ROWS, delimiter="\t"),
    "bars": table(ROWS, delimiter="|", quoting=csv.QUOTE_ALL),
    "spaces": "".join(", ".join(table([[cell]]).rstrip() for cell in row) + "\n" for row in ROWS),
    "titles": table([["Posts, June"], [], ["Name", "Desk"], ["", ""], *ROWS], delimiter=";"),
    "empty rows": table([ROWS[0], [], ROWS[1], ["", "", " ", ""], *ROWS[2:], []]),
    "pandas' index": table([number or "", *row] for number, row in enumerate(ROWS)),
    "other names": under(
        " TWEET TEXT ,Screen Name,Tweet-ID,Date (UTC)",
        lambda post: [post.text, "@" + post.author, f'="{post.id}"', f"{post.created_at:%d %b %Y %H:%M:%S}"],
    ),
    "no dates": under("id,user,tweet", lambda post: [post.id, post.author, post.text]),
    "twint": under(
        "id,conversation_id,created_at,date,time,timezone,user_id,username,name,tweet,retweet_id",
        lambda post: [
            *(post.id, 1, "2022-06-02 07:00:00 IST", post.created_at.date(), post.created_at.time(), "+0000", 5),
            *(post.author, "A Driver", escaped(post.text), ""),
        ],
    ),
    "twarc-csv": under(
        "id,referenced_tweets.retweeted.id,author_id,created_at,text,author.created_at,author.username,author.name",
        lambda post: [
            *(post.id, "", 5, post.created_at.isoformat(), escaped(post.text).replace("\n", "\\n")),
            *("2010-01-01T00:00:00Z", post.author, "A Driver"),
        ],
    ),
    "airlines": under(
        "tweet_id,airline,name,text,tweet_created,user_timezone",
        lambda post: [post.id, "Air", post.author, escaped(post.text), f"{post.created_at:%F %T %z}", "Quito"],
    ),
    "snscrape through pandas": under(
        "date,rawContent,id,user",
        lambda post: [post.created_at, escaped(post.text), post.id, {"username": post.author, "id": 4}],
    ),
    "rtweet": under(
        "status_id,created_at,screen_name,text,retweet_status_id,retweet_text",
        lambda post: ["x" + post.id, x_time(post.created_at), post.author, post.text, "NA", "NA"],
    ),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, saved):
    assert read_and_count(write(tmp_path / "posts", SAVED[saved])) == (POSTS, {})


def test_sentiment140_needs_no_header(tmp_path):
    row = ["0", "1467000001", "Mon Apr 06 22:19:45 PDT 2009", "NO_QUERY", "amal", "&quot;5 min&quot; away, café"]
    path = write(tmp_path / "a.csv", table([row], quoting=csv.QUOTE_ALL).encode("latin-1"))
    expected = Post(id="1467000001", created_at=at(2009, 4, 7, 5, 19, 45), author="amal", text='"5 min" away, café')
    assert read(path, encoding="latin-1") == [expected]


def test_a_marked_retweet_is_credited_and_a_quote_is_not(tmp_path):
    header = ["id", "user_screen_name", "text", "tweet_type", "retweet_or_quote_id", "retweet_or_quote_screen_name"]
    rows = [header, [1, "amal", "jam", "retweet", 7, "chathu"], [2, "amal", "so true", "quote", 7, "chathu"]]
    posts = read(write(tmp_path / "a.csv", table(rows)))
    assert [(p.author, p.poster, p.original_id) for p in posts] == [("chathu", "amal", "7"), ("amal", None, None)]


def test_columns_give_a_posts_platform_link_language_and_point(tmp_path):
    header = ["id", "text", "Source", "Link", "Lang", "Latitude", "Longitude"]
    rows = [header, [1, "jam", "Twitter", "https://example.org/1", "pt-BR", "-23,55", "-46,63"]]
    rows += [[2, "jam", "twitterfeed", "javascript:alert(1)", "NA", "NA", "NA"]]
    assert read(write(tmp_path / "a.csv", table(rows))) == [
        Post(id="1", text="jam", source="x", url="https://example.org/1", language="pt", point=Point(-23.55, -46.63)),
        Post(id="2", text="jam"),
    ]


@pytest.mark.parametrize(
    ("header", "retweet", "other", "original"),
    [
        (["retweeted_id", "retweeted_user"], ["7", "chathu"], ["", ""], "7"),
        (["retweet_tweetid", "is_retweet"], ["7", "true"], ["", "false"], "7"),
        (["sourcetweet_id", "sourcetweet_type"], ["7", "retweeted"], ["8", "quoted"], "7"),
        (["retweetedTweet"], ["https://twitter.com/chathu/status/7"], [""], "7"),
        (["retweeted_status"], ["{'created_at': 'Thu', 'id': 7, 'user': {'id': 4}}"], ["NaN"], "7"),
        (["referenced_tweets"], ["[{'type': 'retweeted', 'id': '7'}]"], ["[{'type': 'quoted', 'id': '8'}]"], "7"),
        (
            ["referenced_tweets"],
            ["[<ReferencedTweet id=7 type=retweeted>]"],
            ["[<ReferencedTweet id=8 type=quoted>]"],
            "7",
        ),
        (["is_retweet"], ["yes"], ["no"], None),
    ],
)
def test_each_exporters_mark_of_a_retweet_is_known(tmp_path, header, retweet, other, original):
    rows = [["id", "author", "text", *header], [1, "amal", "RT @chathu: jam", *retweet], [2, "amal", "jam", *other]]
    assert read(write(tmp_path / "a.csv", table(rows))) == [
        Post(id="1", author="chathu", poster="amal", text="jam", original_id=original),
        Post(id="2", author="amal", text="jam"),
    ]


@settings(max_examples=40)
@given(text=st.text(st.characters(codec="utf-8", exclude_characters="&\r"), min_size=1).filter(str.strip))
def test_text_that_a_script_saved_as_bytes_comes_back(tmp_path_factory, text):
    rows = [["id", "user", "text"], [1, b"amal", text.encode()], [2, "binu", "b'é' is no literal"]]
    posts = read(write(tmp_path_factory.getbasetemp() / "bytes.csv", table(rows)))
    assert [(post.author, post.text) for post in posts] == [("amal", text), ("binu", "b'é' is no literal")]


def test_column_names_other_columns_or_numbers_them(tmp_path):
    names = {"id": "Nr", "created_at": "zeit", "author": "Wer", "text": "Was"}
    assert read(write(tmp_path / "a", table([["Nr", "Zeit", "Wer", "Was"], *ROWS[1:]])), columns=names) == POSTS
    numbers = {"id": "1", "created_at": "2", "author": "3", "text": "4"}
    assert read(write(tmp_path / "b", table(ROWS[1:])), columns=numbers) == POSTS


def test_a_misspelt_column_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"--column names 'Whom', but the columns are 'id', 'created_at'"):
        read(write(tmp_path / "a", table(ROWS)), columns={"author": "Whom"})


@pytest.mark.parametrize(
    ("name", "content", "found"),
    [
        ("a.csv", "road,speed\nA1,30\n", "'road', 'speed'"),
        ("a", "id,Words\n1,jam\n", "'id', 'Words'"),
        ("a.txt", "road\tspeed\tlanes\nA1\t30\t2\n", "'road', 'speed', 'lanes'"),
        ("a.csv", "kind,words\ntweet,jam\n", "'kind', 'words'"),
    ],
)
def test_a_table_with_no_text_is_not_taken_for_plain_text(tmp_path, name, content, found):
    with pytest.raises(InputError, match=f"found {found}, but no column of posts.*--column text=NAME"):
        read(write(tmp_path / name, content))


@pytest.mark.parametrize("name", ["a", "a.txt"])
def test_plain_text_is_a_post_a_line(tmp_path, name):
    texts = ["[7:30] Jam at Kelaniya, avoid, please", '"Slow, slow, slow', "For news, message", "A &amp; B"]
    posts = read(write(tmp_path / name, "\r\n\r\n".join(texts)))
    assert [post.text for post in posts] == texts
    assert len({post.id for post in posts}) == 4


@pytest.mark.parametrize("rounded", ["1.53E+18", "1,53217E+18", "1.532172612345e+18", "1530000000000000000"])
def test_rounded_ids_keep_posts_apart_with_one_message(tmp_path, caplog, rounded):
    posts = read(write(tmp_path / "a.csv", table([ROWS[0], *([rounded, *row[1:]] for row in ROWS[1:])])))
    assert len({post.id for post in posts}) == 3
    assert [replace(post, id="") for post in posts] == [replace(post, id="") for post in POSTS]
    assert len(caplog.records) == 1
    assert "rounded" in caplog.text


def test_an_id_rounded_to_three_digits_gives_no_time(tmp_path):
    posts = read(write(tmp_path / "a.csv", "id,text\n1.53E+18,jam\n1530000000000000000,clear\n"))
    assert [post.created_at for post in posts] == [None, None]


def test_a_real_id_that_ends_in_zeros_is_kept(tmp_path):
    keys = [FIRST.id[:15] + "0000", SECOND.id, "17"]
    posts = read(write(tmp_path / "a.csv", f"id,text\n{keys[0]},a\n{keys[1]},b\n17.0,c\n"))
    assert [post.id for post in posts] == keys


def test_an_id_in_json_is_never_taken_for_a_rounded_one(tmp_path):
    assert read(write(tmp_path / "a", '{"id": "1530000000000000000", "text": "jam"}'))[0].id == "1530000000000000000"


def test_our_ids_depend_on_the_post_alone(tmp_path):
    rows = [row[1:] for row in ROWS]
    whole = read(write(tmp_path / "a.csv", table(rows)))
    assert read(write(tmp_path / "b.tsv", table([rows[0], rows[3], rows[1]], delimiter="\t"))) == [whole[2], whole[0]]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('1\t"Slow" they say\ta\n2\t"open\tb\n3\tlast\tc\n', ['"Slow" they say', '"open', "last"]),
        ('1\t"open\ta\n2\tsaid "no" twice\tb\n', ['"open', 'said "no" twice']),
        ('1\t"a \\"b\\" c"\ta\n2\t"a "b" c"\tb\n', ['a "b" c', 'a "b" c']),
    ],
)
def test_a_stray_quote_swallows_no_rows(tmp_path, content, texts):
    assert [post.text for post in read(write(tmp_path / "a.tsv", "id\ttext\tuser\n" + content))] == texts


def test_commas_in_an_unquoted_text_stay_if_it_is_last_and_are_reported_if_not(tmp_path):
    assert read(write(tmp_path / "a.csv", "id,text\n1,slow, then clear\n"))[0].text == "slow, then clear"
    path = write(tmp_path / "b.csv", "text,id\nslow, then clear,1\njam,2\n")
    assert read_and_count(path) == ([Post(id="2", text="jam")], {"more cells than the header": 1})


def test_a_cut_in_the_last_cell_is_skipped_where_the_column_shows_it_and_else_is_named(tmp_path, caplog):
    content = "text,date\n" + "".join(f"Jam,2022-06-02T09:1{minute}:00Z\n" for minute in range(4))
    posts, skipped = read_and_count(write(tmp_path / "a.csv", content[:-8]), timezone="UTC")
    assert (len(posts), skipped) == (3, {"cut off": 1})
    assert len(read(write(tmp_path / "b.csv", content[:-1]))) == 4
    assert [post.text for post in read(write(tmp_path / "c.csv", "id,text\n1,Jam at Bor"))] == ["Jam at Bor"]
    assert "c.csv, line 2 has no line end" in caplog.text


@pytest.mark.parametrize("cut", [SECOND.id[:9], "2022-06-02T09", 'bimsara,"Raja', "🚗\n", "🚗\nමර"])
def test_a_cut_last_row_is_named_and_the_rest_is_read(tmp_path, caplog, cut):
    content = table(ROWS)
    path = write(tmp_path / "a.csv", content[: content.rindex(cut, 0, content.index(LONG.id)) + len(cut)])
    assert read_and_count(path) == ([FIRST], {"cut off": 1})
    assert "a.csv, line 3: skipped (cut off)" in caplog.text


def test_the_header_of_a_joined_file_is_not_a_post(tmp_path):
    assert read_and_count(write(tmp_path / "a.csv", table(ROWS) * 2)) == (POSTS * 2, {"not a post": 1})


PIECES = st.sampled_from(["'", "=", "-", "@", '"', ",", ";", "\t", "\n", "\r", "\r\n", " ", "&amp;", "é", "jam"])


@settings(max_examples=60)
@given(
    texts=st.lists(st.lists(PIECES).map("".join).filter(str.strip), min_size=1, max_size=5), chunk=st.integers(60, 99)
)
def test_our_csv_comes_back_exactly_wherever_the_chunks_end(tmp_path_factory, texts, chunk):
    def guarded(text):
        return "'" + text if re.match(r"'*[=+\-@\t\r]", text) else text

    rows = [["id", "text", "report", "precision_m"], *([1, guarded(text), "true", 100] for text in texts)]
    path = write(tmp_path_factory.mktemp("ours") / "a.csv", table(rows, lineterminator="\r\n"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "CHUNK", chunk)
        assert [post.text for post in read(path)] == texts


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_gives_the_posts_of_every_sheet_that_has_some(tmp_path):
    def cells(post):
        return [None, post.id, post.created_at.date(), post.created_at.time(), post.author, post.text]

    june = [["Posts"], [], [None, "ID", "Date", "Time", "User", "Tweet"], cells(FIRST), [], cells(SECOND)]
    later = [ROWS[0], [LONG.id, LONG.created_at.replace(tzinfo=None), LONG.author, LONG.text]]
    path = workbook(tmp_path / "book", notes=[["Kept by the desk"]], june=june, later=later, empty=[])
    assert read_and_count(path, timezone="UTC") == (POSTS, {"sheet with no posts": 1})


def test_ids_that_a_workbook_holds_as_numbers_still_give_the_time(tmp_path, caplog):
    time = at(2022, 6, 2, 1, 30)
    key = float(real_id(time, 2_000_000))
    posts = read(workbook(tmp_path / "a.xlsx", posts=[["id", "text"], [key, "jam"], [key, 1990], [17, "clear"]]))
    assert [(post.created_at, post.text) for post in posts] == [(time, "jam"), (time, "1990"), (None, "clear")]
    assert len({post.id for post in posts}) == 3
    assert "sheet 'posts', row 2" in caplog.text


def test_a_workbooks_columns_are_counted_from_a_and_its_rows_from_1(tmp_path, caplog):
    path = workbook(tmp_path / "a.xlsx", posts=[[], [None, None, "amal", "jam\r\nhere"], [None, None, "binu"]])
    assert [(post.author, post.text) for post in read(path, columns={"author": "3", "text": "4"})] == [
        ("amal", "jam\nhere")
    ]
    assert "row 3: skipped (no text)" in caplog.text


def test_a_cell_far_from_the_rest_is_named_before_it_fills_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "text", "jam"
    book.active["CA999999"].number_format = "0.0"
    book.save(tmp_path / "styled.xlsx")
    book.active["CA999999"] = 1
    book.save(tmp_path / "filled.xlsx")
    assert [post.text for post in read(tmp_path / "styled.xlsx")] == ["jam"]
    with pytest.raises(InputError, match="reaches column CA and row 999,999"):
        read(tmp_path / "filled.xlsx")


def test_a_workbook_with_no_posts_names_its_columns(tmp_path):
    with pytest.raises(InputError, match="sheet 'counts': found 'road', 'cars'"):
        read(workbook(tmp_path / "a.xlsx", empty=[], counts=[["road", "cars"], ["A1", 5]]))


def test_a_spreadsheets_number_for_seconds_past_midnight_is_not_taken_for_a_bare_date(tmp_path):
    path = write(tmp_path / "a.csv", table([["id", "date", "text"], [FIRST.id, "44714.000174", "jam"]]))
    assert [post.created_at for post in read(path, timezone="UTC")] == [at(2022, 6, 2, 0, 0, 15)]


def test_a_carriage_return_with_no_quotes_is_text_unless_it_ends_a_whole_row(tmp_path):
    path = write(tmp_path / "a.csv", "id,text,user\n1,Jam\rat\rBorella,ann\n2,Crash,bob\r3,Flood,cy\n")
    posts = [(post.text, post.author) for post in read(path)]
    assert posts == [("Jam\nat\nBorella", "ann"), ("Crash", "bob"), ("Flood", "cy")]
