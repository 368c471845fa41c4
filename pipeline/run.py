"""The pipeline's loop: read, annotate, consume, acknowledge."""

import queue
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress

from .components import CollectionReader, Consumer
from .flow import Annotated, Flow, check_needs
from .tally import Tally

_IN_FLIGHT = 2
_PATIENCE = 0.2  # Seconds between looks at `stop`.


def run(
    reader: CollectionReader, flow: Flow, consumers: Sequence[Consumer], tally: Tally, stop: threading.Event
) -> None:
    """Returns when the reader ends or `stop` is set. The next batch is annotated while consumers take this one."""
    for consumer in consumers:
        check_needs(consumer, flow.gives)
    pending: queue.Queue[Future[Annotated] | None] = queue.Queue(_IN_FLIGHT)
    over = threading.Event()

    def hand_on(work: Future[Annotated] | None) -> None:
        while not over.is_set():
            with suppress(queue.Full):
                return pending.put(work, timeout=_PATIENCE)
        return None

    def feed() -> None:
        work = Future[Annotated]()
        try:
            started = time.thread_time()  # Not the wall's time, since a reader mostly waits.
            for batch in reader.batches():
                if over.is_set():
                    return
                if batch:
                    tally.seconds[reader.name] += time.thread_time() - started
                    work.set_result(flow.process(batch))
                    hand_on(work)
                    work = Future[Annotated]()
                started = time.thread_time()
            hand_on(None)
        except BaseException as error:
            work.set_exception(error)
            hand_on(work)

    # A daemon, because nothing can wake a reader that waits on standard input.
    threading.Thread(target=feed, name="reader", daemon=True).start()
    try:
        while not stop.is_set():
            try:
                work = pending.get(timeout=_PATIENCE)
            except queue.Empty:
                continue
            if work is None:
                return
            annotated = work.result()
            for consumer in consumers:
                with tally.timing(consumer.name):
                    consumer.consume(annotated.batch)
            reader.acknowledge(annotated.batch)
            tally.count(annotated)
    finally:
        over.set()
