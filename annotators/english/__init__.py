"""Reads English posts with a lexicon, a few rules of grammar, and linear models. `annotators.traffic` gives the order.

tokens      splits a post into words, and finds the `lexicon`'s terms among them
places      finds the names of places, and later gives each its role and level
claims      works out what the terms state, ask or deny, with `wording` for degree and negation
classifier  decides whether the post is a report, and its level and incident
markers     marks the words behind those, and reads direction and lanes
models      holds the weights that `annotators.learning` trains
"""

from collections.abc import Collection


class Step:
    """An annotator that holds nothing to close. In `needs` and `gives`, lower-case names are keys of `cas.scratch`."""

    name: str
    needs: Collection[str] = ()
    gives: Collection[str] = ()

    def close(self) -> None:
        pass
