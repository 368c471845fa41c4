"""What can go wrong while a pipeline is set up and run."""

from ..transport.errors import RoadpulseError


class SetupError(RoadpulseError):
    """A component has wrong parameters, or stands in a flow that cannot work."""


class InputError(RoadpulseError):
    """A file or a service gave something that cannot be read."""
