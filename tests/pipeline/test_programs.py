import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadpulse.annotators.plugins import program as programs
from roadpulse.annotators.plugins.program import Framing, Program
from roadpulse.pipeline.errors import SetupError
from tests.pipeline.samples import is_running
from tests.programs import eventually

MOODY = """
while read -r post; do
    case $post in
        crash) exit 3 ;;
        hang) sleep 300 ;;
        twice) printf '1\\n2\\n' ;;
        plain) echo hello ;;
        flood) yes | tr -d '\\n' ;;
        last) echo $$; exit ;;
        flaky) [ -e tried ] || { touch tried; exit 1; }; echo $$ ;;
        *) echo $$ ;;
    esac
done
"""
WORDS = "import re, sys\nfor line in sys.stdin: print(*re.findall(r'\\w+', line), 'EOS', sep='\\n')"
AWKWARD = st.lists(st.sampled_from(["\n", "\r", "\r\n", "\0", "\x1a", "\x85", "\u2028", "EOS", " ", ",", "jam", "🚗"]))


def moody(folder, **options):
    return closing(Program(["sh", "-c", MOODY], folder=folder, **options))


def test_a_program_stays_running_between_posts_and_ends_when_closed(tmp_path):
    with moody(tmp_path) as program:
        pid = program("one")
        assert program("two") == pid
    assert not is_running(pid)


@pytest.mark.parametrize(
    ("post", "cause"),
    [
        ("crash", "it ended with status 3"),
        ("twice", "more than one reply"),
        ("plain", """its reply, 'hello', is not JSON. For plain replies, set reply = "text\""""),
        ("flood", "longer than 100,000 bytes"),
    ],
)
def test_a_program_that_misbehaves_is_replaced_and_the_cause_is_named(tmp_path, monkeypatch, post, cause):
    monkeypatch.setattr(programs, "MAX_REPLY", 100_000)
    with moody(tmp_path) as program:
        pid = program("before")
        with pytest.raises(ChildProcessError, match=cause):
            program(post)
        assert program("after") != pid
        assert not is_running(pid)


def test_a_program_that_hangs_is_replaced_at_its_time_limit(tmp_path):
    with moody(tmp_path, timeout=1, retries=0) as program:
        pid = program("before")
        with pytest.raises(ChildProcessError, match="no reply came in 1 s"):
            program("hang")
        assert not is_running(pid)
        assert program("after") != pid


def test_a_post_is_tried_again_after_a_crash(tmp_path):
    with moody(tmp_path) as program:
        assert program("before") != program("flaky")


def test_a_program_that_ended_between_posts_costs_no_try(tmp_path):
    with moody(tmp_path, retries=0) as program:
        pid = program("last")
        eventually(lambda: not is_running(pid))
        assert program("next") != pid


@pytest.mark.parametrize(
    ("command", "framing"),
    [
        ([sys.executable, "-c", WORDS], {"reply": "text", "output_end": "EOS"}),
        (["cat"], {"reply": "text"}),
        (["cat"], {"reply": "text", "input_end": "EOS", "output_end": "EOS\n"}),
        (["cat"], {"reply": "text", "input_end": "\0", "output_end": "\0"}),
        (["cat"], {"reply": "text", "input_end": "\n\n", "output_end": "\n\n"}),
        (["cat"], {"input": "json"}),
    ],
)
def test_nothing_in_a_post_puts_replies_out_of_step(command, framing):
    with closing(Program(command, Framing(**framing), retries=0)) as program:

        @given(AWKWARD.map("".join))
        def check(text):
            assert program(f"{text} last").endswith("last")
            assert program("next") == "next"

        check()


def test_offsets_survive_and_json_keeps_line_breaks():
    with closing(Program(["cat"], Framing(reply="text"))) as plain:
        assert plain("a\r\nb\u2028🚗") == "a  b 🚗"
        assert plain("\n") is None
    with closing(Program(["cat"], Framing(input="json"))) as exact:
        assert exact("a\r\nb\u2028🚗") == "a\r\nb\u2028🚗"


def test_a_post_longer_than_the_pipes_is_no_deadlock():
    with closing(Program(["cat"], Framing(input="json"))) as program:
        assert program("🚗" * 30_000) == "🚗" * 30_000


def test_a_missing_program_is_refused_at_the_start():
    with pytest.raises(SetupError, match=r"'no-such-parser --json' cannot be started.*each argument in quotes"):
        Program(["no-such-parser --json"])
