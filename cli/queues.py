"""The queue between a command's publisher and its collection reader."""

from ..pipeline.components import CollectionReader
from ..reader.activemq import BrokerOutlet, BrokerReader
from ..reader.queue import LocalQueue, Outlet
from ..transport.broker import Broker
from .parts import Parts


def open_queue(parts: Parts, broker: Broker | None, *, patient: bool = True) -> tuple[Outlet, CollectionReader]:
    if broker is None:
        queue = LocalQueue(stop=parts.stop)
        return queue, queue
    reader = parts.own(BrokerReader(broker, stop=parts.stop, patient=patient))
    return parts.own(BrokerOutlet(broker, stop=parts.stop, patient=patient)), reader
