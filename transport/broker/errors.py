"""What can go wrong with a broker."""

from ..errors import RoadpulseError


class BrokerError(RoadpulseError):
    """The broker cannot be used."""


class BrokerSettingError(BrokerError, ValueError):
    """As a ValueError, msgspec reports it with its place in the file."""


class RefusedError(BrokerError):
    """A wrong login or certificate, which trying again will not mend."""


class LostError(BrokerError):
    """The session is over, and another may do better."""
