"""What a query does with the events that reach it: groups, aggregates, `select`, and output rates."""
