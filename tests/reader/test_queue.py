import threading

from roadpulse.model.posts import Post
from roadpulse.pipeline.cas import Cas
from roadpulse.reader.queue import LocalQueue
from tests.programs import eventually

MESSAGE = Cas(Post(id="1", text="Jam"))


def test_a_receipt_comes_only_when_the_consumers_have_the_posts():
    queue, receipts = LocalQueue(), []
    queue.send([MESSAGE, MESSAGE], lambda: receipts.append("safe"))
    batch = next(queue.batches())
    assert (len(batch), receipts) == (2, [])
    queue.acknowledge(batch)
    assert receipts == ["safe"]


def test_a_full_queue_holds_the_publisher_back():
    queue = LocalQueue(capacity=2)
    queue.send([MESSAGE, MESSAGE])
    publisher = threading.Thread(target=queue.send, args=[[MESSAGE]])
    publisher.start()
    publisher.join(0.1)
    assert publisher.is_alive()
    batches = queue.batches()
    assert len(next(batches)) == 2
    assert len(eventually(lambda: next(batches))) == 1
