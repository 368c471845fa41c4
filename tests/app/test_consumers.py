from roadpulse.app.consumers import table_for
from roadpulse.app.settings import ConsumerSettings, ReceiverSettings, Settings


def test_a_url_gets_its_own_tables_login_and_a_search_engine_never_the_receivers():
    settings = Settings(consumers=(ConsumerSettings(url="http://127.0.0.1:1", user="own"),))
    urls = "http://127.0.0.1:1", "soap://127.0.0.1:2", "opensearch://127.0.0.1:3/roads"
    assert [table_for(url, settings, ReceiverSettings(user="desk")).user for url in urls] == ["own", "desk", None]
