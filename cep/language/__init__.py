"""From SiddhiQL text to a syntax tree."""
