"""The CAS consumer that hands posts to a desk in the same process."""

import threading
from collections.abc import Callable, Sequence

from ..model.envelopes import Envelope
from ..model.errors import StoppedError, UnavailableError
from ..pipeline.cas import Cas
from ..pipeline.report_stream import to_envelope


class DirectConsumer:
    """Submits each batch to the desk, and tries again each second while the store cannot be written."""

    name = "sending"
    needs = ()

    def __init__(self, submit: Callable[[Sequence[Envelope]], None], stop: threading.Event) -> None:
        self._submit = submit
        self._stop = stop

    def consume(self, batch: Sequence[Cas]) -> None:
        envelopes = [to_envelope(cas)[0] for cas in batch]
        while envelopes:
            try:
                return self._submit(envelopes)
            except UnavailableError as error:
                if self._stop.wait(1):
                    raise StoppedError(f"Stopped. {error}") from error
        return None

    def close(self) -> None:
        pass
