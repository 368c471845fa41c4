"""Posts through ActiveMQ: the producer, the collection reader, and the dead letters."""
