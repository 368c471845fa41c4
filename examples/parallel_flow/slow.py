"""Two annotators that each take a second, as a call to a distant service might."""

import time

from roadpulse.pipeline.annotations import Place


def shouting(text):
    time.sleep(1)
    return text.isupper()


class Destinations:
    """A class sees the whole CAS, so it can build on what earlier annotators found."""

    needs = ("Place",)

    def process(self, batch):
        time.sleep(1)
        for cas in batch:
            places = cas.select(Place)
            cas.results[self.name] = [cas.covered_text(place) for place in places if place.role == "toward"]
