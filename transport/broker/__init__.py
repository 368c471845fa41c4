"""The broker: its settings, a STOMP connection to it, and a local one."""
