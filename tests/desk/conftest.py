from contextlib import closing, contextmanager

import pytest

from roadpulse.desk.desk import Desk
from roadpulse.desk.rules import DEFAULT_RULES, Rules
from roadpulse.desk.trust import Trust
from roadpulse.store.database import Store
from tests.events import Heard


@pytest.fixture
def desk_on(tmp_path):
    @contextmanager
    def opened(name="store.db", rules=DEFAULT_RULES, trusted=(), live=False, anonymous_confirms=False, **options):
        trust = Trust.of(trusted, (), anonymous_confirms)
        with closing(Store(tmp_path / name)) as store, Desk(store, Rules(rules, trust), live=live, **options) as desk:
            yield Heard(desk)

    return opened
