import re
import subprocess
import sys

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadpulse.model.errors import RoadpulseError
from roadpulse.reader.live.settings import BlueskySettings, KeywordMatcher, XSettings
from roadpulse.reader.live.x.source import queries


@pytest.mark.parametrize(
    ("table", "line", "cause"),
    [
        (XSettings, 'token = "secret"', "unknown field `token`"),
        (XSettings, 'accounts = ["a OR b"]', "not an account on X"),
        (XSettings, 'keywords = [" "]', "keyword is empty"),
        (XSettings, "keywords = [[]]", "keyword is empty"),
        (XSettings, 'queries = [""]', "query is empty"),
        (XSettings, 'mode = "pull"', "mode"),
        (XSettings, "daily_reads = 0", "daily_reads"),
        (XSettings, "backfill = 3201", "3200"),
        (XSettings, 'accounts = ["a", "b"]\nbackfill = 300', "takes 600 reads"),
        (XSettings, 'url = "http://api.example.org"', "token in the clear"),
        (XSettings, 'url = "api.example.org"', "starts with https://"),
        (BlueskySettings, 'accounts = ["roads"]', "whole handle"),
        (BlueskySettings, 'url = "https://example.org/subscribe"', "starts with wss://"),
        (BlueskySettings, 'url = "wss://example.org/subscribe?cursor=1"', "no query"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_cause(table, line, cause):
    with pytest.raises(msgspec.ValidationError, match=re.escape(cause)):
        msgspec.toml.decode(line, type=table)


def test_settings_import_no_client_library():
    code = "import sys, roadpulse.reader.live.settings; print({'tweepy', 'requests', 'websockets'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_keywords_stay_words_in_xs_syntax():
    settings = XSettings(accounts=["@roads"], keywords=["#jam", 'a" OR "b', ["-is:reply", "c\\"]], queries=["x -y"])
    assert queries(settings) == ['from:roads OR #jam OR "a OR b" OR ("-is:reply" "c")', "x -y"]


@given(st.sets(st.from_regex(r"[a-z]{1,15}", fullmatch=True), max_size=90))
def test_every_account_is_in_one_query_that_search_accepts(names):
    packed = queries(XSettings(accounts=list(names)))
    assert all(len(query) <= 512 for query in packed)
    assert sorted(term[5:] for query in packed for term in query.split(" OR ")) == sorted(names)


@pytest.mark.parametrize(
    ("wanted", "cause"), [(["a" * 513], "up to 512 characters"), ([str(n) for n in range(1001)], "allows 1,000")]
)
def test_queries_past_xs_limits_are_refused(wanted, cause):
    with pytest.raises(RoadpulseError, match=cause):
        queries(XSettings(queries=wanted))


@pytest.mark.parametrize(
    ("keyword", "text", "found"),
    [
        ("jam", "Traffic JAM!", True),
        ("jam", "#jam", True),
        ("jam", "pyjamas", False),
        ("#jam", "jam", False),
        ("#jam", "#jammed", False),
        ("slow traffic", "slow\n traffic", True),
        ("slow traffic", "traffic is slow", False),
        (["slow", "traffic"], "traffic is slow", True),
        ("a.b", "axb", False),
        ("Straße", "STRASSE", True),
        ("tráfico", "tra\u0301fico", True),
        ("istanbul", "İstanbul", True),
        ("king's road", "King’s Road", True),
        ("渋滞", "ひどい渋滞です", True),
        ("කොළඹ", "කොළඹට", True),
    ],
)
def test_a_keyword_matches_whole_words_in_any_case(keyword, text, found):
    assert KeywordMatcher(BlueskySettings(keywords=["other", keyword]).keyword_groups()).match(text) is found
