"""Receives the 2015 pipeline's stream over HTTP, SOAP and Thrift, and prints the alert that it raises.

    python examples/feed_2015/receive.py

The tweets are invented. To face a real sender, give rules.siddhi to `roadpulse serve --rules`.
"""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from roadpulse.cep.receivers.http import http_receiver
from roadpulse.cep.receivers.thrift import thrift_receiver
from roadpulse.consumers.cep import open_consumer
from roadpulse.desk.desk import Desk
from roadpulse.desk.rules import Rules
from roadpulse.store.database import Store
from roadpulse.transport.access import throwaway_login
from roadpulse.transport.events import arrival
from roadpulse.transport.stream import Attribute, Stream
from roadpulse.transport.tls import self_signed

NAMES = "meta_Timestamp", "Traffic_Location", "Traffic_Level", "Twitter_Text"
FEED = Stream("org.wso2.uima.TwitterExtractedInputFeed", tuple(Attribute(name, "string") for name in NAMES))
TWEETS = [
    ("Mon Mar 02 08:01:00 IST 2015", "Borella", "High", "Nothing is moving at Borella"),
    ("Mon Mar 02 08:04:00 IST 2015", "Borella", "High", "Borella: stuck behind buses & lorries"),
    ("Mon Mar 02 08:09:00 IST 2015", "Borella", "High", "Twenty minutes to cross Borella"),
]


def show(changes):
    for alert in changes.alerts:
        print("alert:", alert.message)


def main(folder):
    rules = Rules(Path(__file__).with_name("rules.siddhi").read_text(encoding="utf-8"))
    login, certificate = throwaway_login(), self_signed(folder)
    with (
        closing(Store(folder / "store.db")) as store,
        Desk(store, rules, live=True) as desk,
        http_receiver(desk, port=0, login=login) as http,
        thrift_receiver(desk, port=0, login=login, certificate=certificate) as thrift,
    ):
        desk.watch(show)
        for url, tweet in zip((http.url, http.url.replace("http", "soap"), thrift.url), TWEETS, strict=True):
            with closing(open_consumer(url, stream=FEED, login=login, ca_file=certificate.cert_file)) as sender:
                print(f"{sender.name}: {tweet[-1]}")
                sender.publish([[(arrival(), *tweet)]])
        desk.settle()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
