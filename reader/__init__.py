"""Posts in: recorded files, live services, and the queues that collection readers take them from."""
