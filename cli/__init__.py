"""The `roadpulse` command."""
