"""An annotator is a function from a post's text to a JSON value."""

import re

DELAY = re.compile(r"\b(\d{1,3}) ?(min|hour|hr)", re.IGNORECASE)


def delay(text):
    """How long the writer says the wait is."""
    if found := DELAY.search(text):
        return {"minutes": int(found[1]) * (1 if found[2].lower() == "min" else 60)}
    return None
