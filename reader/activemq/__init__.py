"""Posts through ActiveMQ: the publisher's outlet, the collection reader, and the dead letters."""
