"""One message that stands for the notifications that went stale during an outage."""

from collections import Counter
from collections.abc import Collection, Sequence
from hashlib import blake2b

from ...model.alerts import Alert
from ...store.outbox import Notification
from ..language import Language

_MOST_QUOTED = 5


def summarise(stale: Sequence[Notification], still_open: Collection[str], language: Language) -> Alert:
    """Count them by rule. Quote those whose incidents are still open, and what was withdrawn of earlier ones."""
    latest = {each.alert.id: each.alert for each in stale}
    unsent = {each.alert.id for each in stale if not each.amends}
    missed = [alert for alert in latest.values() if alert.id in unsent and not alert.withdrawn]
    amended = [alert for alert in latest.values() if alert.id not in unsent]
    counts = ", ".join(f"{count} {rule}" for rule, count in Counter(alert.rule for alert in missed).most_common())
    current = {alert.incident_id: alert for alert in reversed(missed) if alert.incident_id in still_open}
    parts = [language.say("notifications", "missed", count=len(missed), rules=f" ({counts})" if missed else "")]
    parts += _quoted(language, "still_open", list(current.values()))
    parts += _quoted(language, "withdrawn", [alert for alert in amended if alert.withdrawn])
    parts += _quoted(language, "corrected", [alert for alert in amended if not alert.withdrawn])
    return Alert(
        id=blake2b(repr([(each.id, each.alert.id) for each in stale]).encode(), digest_size=8).hexdigest(),
        time=max(alert.time for alert in latest.values()),
        rule="summary",
        key="summary",
        message=" ".join(parts),
        fields={
            "alerts": [alert.id for alert in missed],
            "withdrawn": [alert.id for alert in amended if alert.withdrawn],
        },
    )


def _quoted(language: Language, heading: str, alerts: Sequence[Alert]) -> list[str]:
    left = len(alerts) - _MOST_QUOTED
    more = [language.say("notifications", "more", count=left)] if left > 0 else []
    return (
        [language.say("notifications", heading), *(alert.message for alert in alerts[:_MOST_QUOTED]), *more]
        if alerts
        else []
    )
