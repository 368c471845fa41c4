"""roadpulse as a spaCy component: `nlp.add_pipe("roadpulse")`.

spaCy finds this module by entry point, and imports it for every pipeline that it makes. So it imports little itself.
"""

import os
from collections.abc import Iterable, Iterator
from itertools import tee
from typing import Any

import msgspec
from spacy.language import Language
from spacy.tokens import Doc

from ..model.annotated import AnnotatedPost
from ..model.posts import Post

_KEY = "roadpulse"  # In `Doc.user_data`, which holds the annotated post as JSON so that spaCy can save it.


class TrafficComponent:
    """Sets `doc.spans["places"]`, labelled by role, and `doc._.traffic`, the annotated post."""

    def __init__(self, options: dict[str, Any]) -> None:
        from .library import load

        self._options, self._process_id, self._read = options, os.getpid(), load(**options, workers=1)

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return TrafficComponent, (self._options,)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        if self._process_id != os.getpid():  # `n_process` has forked, which leaves the annotators' threads behind.
            self.__init__(self._options)
        docs, to_read = tee(docs)
        posts = (Post(id="1", text=doc.text) for doc in to_read)  # One id, or a result would depend on its batch.
        for post, doc in zip(self._read.pipe(posts, batch_size=batch_size), docs, strict=True):
            spans = (doc.char_span(each.start, each.end, each.role, alignment_mode="expand") for each in post.places)
            doc.spans["places"] = [span for span in spans if span is not None]
            doc.user_data[_KEY] = msgspec.json.encode(post).decode()
            yield doc


@Language.factory(  # pyright: ignore[reportUnknownMemberType, reportUntypedFunctionDecorator]
    "roadpulse",
    assigns=["doc.spans", "doc._.traffic"],
    default_config=dict.fromkeys(("region", "aliases", "models", "words", "effort", "config")),
)
def make_component(
    nlp: Language,
    name: str,
    region: str | None,
    aliases: str | None,
    models: str | None,
    words: str | None,
    effort: str | None,
    config: str | None,
) -> TrafficComponent:
    return TrafficComponent(
        {"region": region, "aliases": aliases, "models": models, "words": words, "effort": effort, "config": config}
    )


def _annotated_post(doc: Doc) -> AnnotatedPost | None:
    return msgspec.json.decode(doc.user_data[_KEY], type=AnnotatedPost) if _KEY in doc.user_data else None


Doc.set_extension("traffic", getter=_annotated_post, force=True)
