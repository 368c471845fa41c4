"""What can go wrong while a pipeline is set up and run. `model/errors.py` lists the whole tree."""

from ..model.errors import RoadpulseError


class SetupError(RoadpulseError):
    """A component has wrong parameters, or stands in a flow that cannot work."""


class InputError(RoadpulseError):
    """A file or a service gave something that cannot be read."""


class HaltError(RoadpulseError):
    """An annotator cannot go on. Unlike its other errors, this ends the run and sets no post aside."""
