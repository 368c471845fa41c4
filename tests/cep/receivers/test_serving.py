"""The receivers of a running `roadpulse serve`."""

import httpx

from tests.programs import Running, eventually

RULES = """
define stream Note (text string);
from Note select text as message, convert(count(), 'string') as key insert into NoteAlert;
"""


def test_a_key_is_remembered_over_a_kill_and_refusals_show_in_the_status(tmp_path):
    (tmp_path / "rules.siddhi").write_text(RULES)
    ports = "--port", 0, "--http-port", 0, "--thrift-port", 0
    with Running(tmp_path, "serve", "--rules", "rules.siddhi", *ports) as serve, httpx.Client(trust_env=False) as http:

        def post(text, key=None):
            url = serve.says(r"HTTP and SOAP at (\S+),")[1]
            headers = {} if key is None else {"Idempotency-Key": key}
            return http.post(f"{url}/endpoints/Note", json={"text": text}, headers=headers).status_code

        def alerts():
            return [alert["message"] for alert in http.get(f"{serve.url}/api/alerts").json()["alerts"]]

        assert [post("once", "k"), post("once", '"k"')] == [200, 200]
        serve.kill()
        serve.start()
        assert [post("once", "k"), post("other values", "k"), post("twice"), post("twice"), post("last")] == [200] * 5
        eventually(lambda: "last" in alerts())
        assert sorted(alerts()) == ["last", "once", "other values", "twice", "twice"]

        assert [post("long", "k" * 256), post(7)] == [400, 400]
        refused = http.get(f"{serve.url}/api/status").json()["refused"]
        assert (refused["count"], refused["reason"]) == (2, "HTTP: Event 1: 7 is not a value for Note.text (string).")
        assert "roadpulse_refused_total 2.0" in http.get(f"{serve.url}/metrics").text
        assert "A receiver refused a request" in serve.messages
