"""The root of every error that roadpulse explains to its user."""


class RoadpulseError(Exception):
    """Something that the user can mend. The message gives the cause and the mend, and needs no traceback."""


class UnavailableError(RoadpulseError):
    """A part cannot take work now, such as a store on a full disk. Nothing was acknowledged: try again."""


class StoppedError(RoadpulseError):
    """The run was stopped while it waited for a broker or a receiver. Nothing was acknowledged."""
