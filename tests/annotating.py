"""Runs texts through the built-in chain."""

from functools import cache

from roadpulse.annotators.region import load_region
from roadpulse.annotators.traffic import traffic
from roadpulse.model.posts import Post
from roadpulse.pipeline.cas import Cas, to_annotated_post
from roadpulse.pipeline.flow import Flow


@cache
def flow(region="none"):
    return Flow(traffic(load_region(region), doc=False))


def annotate(texts, region="none"):
    batch = flow(region).process([Cas(Post(id="1", text=text)) for text in texts]).batch
    assert [cas.failure for cas in batch] == [None] * len(batch)
    return batch


def line(text, region="none"):
    return to_annotated_post(annotate([text], region)[0])


def readings(text):
    """The lines for a text as written, in lower case and in capitals, with a region and without."""
    texts = [text, text.lower(), text.upper()]
    return [to_annotated_post(cas) for region in ("none", "colombo") for cas in annotate(texts, region)]
