"""What the links of the built-in chain have in common."""

from collections.abc import Collection


class Step:
    """An annotator that holds nothing to close. Needs and gifts in lower case are keys of `cas.scratch`."""

    name: str
    needs: Collection[str] = ()
    gives: Collection[str] = ()

    def close(self) -> None:
        pass
