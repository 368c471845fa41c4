"""The plain data, and the few routines, that compiled apps keep their state in."""
