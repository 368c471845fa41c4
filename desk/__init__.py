"""The traffic desk: it puts reports in order, runs the rules, and keeps conditions and alerts."""
