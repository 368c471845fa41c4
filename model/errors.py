"""The errors that roadpulse explains to its user. Catch `RoadpulseError` to catch them all.

RoadpulseError
    NotFoundError
    ConflictError
    UnavailableError
    DeliveryRefusedError
    StoppedError
    StoreError
        StoreInUseError
    RulesError
        RulesFailedError
    MalformedError
        TooLargeError
        UnknownStreamError
    BrokerError
        BrokerSettingError
        BrokerRefusedError
        ConnectionLostError
    SetupError, HaltError                 in `roadpulse.pipeline.errors`
    InputError                            there too
        NoPostsError                      in `roadpulse.reader.recordings.context`
    SourceError                           in `roadpulse.reader.live.source`
    AppError, EventError, SnapshotError   in `roadpulse.cep`
    LimitError                            there too
    CompileError                          which `roadpulse.cep` turns into an error with a line
"""


class RoadpulseError(Exception):
    """Something that the user can mend. The message gives the cause and the mend, and needs no traceback."""


class NotFoundError(RoadpulseError):
    """The store or the region has nothing with that id or name."""


class ConflictError(RoadpulseError):
    """A change was made from something that someone else has changed since."""


class UnavailableError(RoadpulseError):
    """A part cannot take work now, such as a store on a full disk. Nothing was acknowledged: try again."""

    def __init__(self, message: str, retry_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds  # How long it has asked us to wait.


class DeliveryRefusedError(RoadpulseError):
    """A service has refused a notification, and would do so again."""


class StoppedError(RoadpulseError):
    """The run was stopped while it waited for something. Nothing was acknowledged."""


class StoreError(RoadpulseError):
    """A file cannot serve as a store."""


class StoreInUseError(StoreError):
    """Another process runs a desk on the store."""


class RulesError(RoadpulseError):
    """A valid SiddhiQL app does not fit the desk."""


class RulesFailedError(RulesError):
    """The rules raised an error as they ran, and have had an unknown part of the events that they were given."""


class MalformedError(RoadpulseError):
    """A request cannot be read, or its events do not fit their stream. Sending it again will not help."""


class TooLargeError(MalformedError):
    """A request is larger than a receiver takes."""

    MAX_BYTES = 4 * 2**20

    def __str__(self) -> str:
        return f"A request may hold {self.MAX_BYTES // 2**20} MiB at most. Send fewer events at a time."


class UnknownStreamError(MalformedError):
    """The rules define no such stream."""


class BrokerError(RoadpulseError):
    """The broker cannot be used."""


class BrokerSettingError(BrokerError, ValueError):
    """A broker's setting is wrong. It is a `ValueError` so that msgspec reports its place in the file."""


class BrokerRefusedError(BrokerError):
    """The broker refused a login or a certificate, or cannot keep posts safely. Trying again will not help."""


class ConnectionLostError(BrokerError):
    """A session with the broker is over, and another may do better."""
