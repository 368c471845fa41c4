import subprocess
import sys


def test_the_2015_stream_raises_one_alert_from_three_transports(pytestconfig):
    script = pytestconfig.rootpath / "examples/feed_2015/receive.py"
    lines = subprocess.check_output([sys.executable, script], encoding="utf-8").splitlines()
    assert [line.partition(":")[0] for line in lines] == ["http", "soap", "thrift", "alert"]
    assert lines[-1] == "alert: Three tweets say that traffic is heavy at Borella."
