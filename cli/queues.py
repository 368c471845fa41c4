"""The queue between a command's publisher and its collection reader."""

from ..app.system import Parts
from ..pipeline.components import CollectionReader
from ..reader.queue import LocalQueue, Producer
from ..transport.broker.settings import Broker


def open_queue(parts: Parts, broker: Broker | None, *, patient: bool = True) -> tuple[Producer, CollectionReader]:
    if broker is None:
        queue = LocalQueue(stop=parts.stop)
        return queue, queue
    # As it is imported, stomp.py asks DNS for this machine's name, which can take seconds.
    from ..reader.activemq.outlet import BrokerOutlet
    from ..reader.activemq.reader import BrokerReader

    reader = parts.own(BrokerReader(broker, stop=parts.stop, patient=patient))
    return parts.own(BrokerOutlet(broker, stop=parts.stop, patient=patient)), reader
