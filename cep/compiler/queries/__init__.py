"""The kinds of query but patterns: on one stream, joins, incremental aggregations, and on demand."""
