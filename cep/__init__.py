"""A complex event processor that speaks SiddhiQL."""
