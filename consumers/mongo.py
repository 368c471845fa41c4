"""Reports into MongoDB."""

import re
from datetime import datetime
from pathlib import Path
from typing import Any

from ..model.envelopes import is_shallow
from ..model.errors import RoadpulseError, UnavailableError
from ..pipeline.errors import SetupError
from ..transport.access import Login
from .copies import IDENTITY, CopyItem, Document, RefusalLog, Removal, leading_documents

try:
    import bson
    import pymongo
    from bson.errors import BSONError
    from pymongo import errors, uri_parser
    from pymongo.collection import Collection
except ImportError as error:
    raise SetupError("mongodb:// needs pymongo. Install it with: pip install 'roadpulse[mongodb]'") from error

_URL = re.compile(
    r"(?P<hosts>mongodb(?:\+srv)?://[\w.,:\[\]-]+)"
    r"(?:/(?:(?P<database>[\w-]{1,63})(?:[/.](?P<collection>[\w.-]{1,100}))?/?)?)?(?P<options>\?[^@]*)?",
    re.ASCII,
)
_MAX_DEPTH = 100  # MongoDB's own limit.
_DUPLICATE_KEY = 11000
_BAD_DOCUMENT = (2, 52, 121, 16755)  # A bad value, field name or position, or the collection's own validator.
_DENIED = (13, 18)


class MongoWriter:
    """The `CopyWriter` for `mongodb://HOST:PORT/DATABASE/COLLECTION`."""

    def __init__(self, url: str, login: Login | None, ca_file: Path | str | None) -> None:
        if not (found := _URL.fullmatch(url)):
            raise SetupError(  # It does not quote the URL, which may hold a password.
                "Write MongoDB's URL as mongodb://HOST:PORT/DATABASE/COLLECTION, with no login in it. "
                "That goes in `user` and `password_env` of its [[consumers]] table."
            )
        database, name = found["database"] or "roadpulse", found["collection"] or "reports"
        self.url = f"{found['hosts']}/{database}/{name}"  # Options may hold a key's password.
        self.is_new = False
        self._name, self._aside = name, f"{name}-refused"
        self._refusals = RefusalLog(self.url, self._aside)
        self._address = f"{found['hosts']}/{database}{found['options'] or ''}"
        self._options: dict[str, Any] = {
            "journal": True,
            "serverSelectionTimeoutMS": 3_000,
            "socketTimeoutMS": 60_000,
            **({"username": login.user, "password": login.password} if login else {}),
            **({"tls": True, "tlsCAFile": str(ca_file)} if ca_file else {}),
        }
        try:
            # Left to itself, pymongo only warns of a misspelled option, such as `tsl=true`, and goes on without it.
            uri_parser.parse_uri(self._address.replace("+srv", "", 1))
        except (errors.PyMongoError, ValueError, OSError) as error:
            raise SetupError(f"The URL of {self.url} cannot be used: {error}") from None
        self._client: pymongo.MongoClient[dict[str, Any]] | None = None

    def send(self, items: list[CopyItem], key: str) -> None:
        try:
            database = (self._client or self._connect()).get_default_database()
            reports, aside = database[self._name], database[self._aside]
            while items:
                if isinstance(items[0], Removal):
                    for collection in (reports, aside):
                        collection.delete_many({name: {"$in": values} for name, values in items[0].where.items()})
                    del items[0]
                else:
                    documents = leading_documents(items)
                    if self._write(aside, self._write(reports, documents)):
                        raise RoadpulseError(f"{self.url} refuses a report, and so does {self._aside}.")
                    del items[: len(documents)]
        except errors.PyMongoError as error:
            raise self._explain(error) from None

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def _connect(self) -> pymongo.MongoClient[dict[str, Any]]:
        client = self._client = pymongo.MongoClient[dict[str, Any]](self._address, **self._options)
        reports = client.get_default_database()[self._name]
        self.is_new |= not reports.index_information()
        keys = [("locations.point", pymongo.GEOSPHERE), *((name, 1) for name in ("created_at", *IDENTITY))]
        reports.create_indexes([pymongo.IndexModel([each]) for each in keys])
        return client

    def _write(self, collection: Collection[dict[str, Any]], documents: list[Document]) -> list[Document]:
        """Write documents, and return what is to be kept of those that it refuses."""
        refused: list[Document] = []
        writes: list[tuple[Document, pymongo.ReplaceOne[dict[str, Any]]]] = []
        for document in documents:
            try:
                writes.append((document, _replacement(document)))
            except (ValueError, OverflowError, BSONError) as error:
                refused.append(self._refusals.set_aside(document, str(error)[:300]))
        try:
            if writes:
                collection.bulk_write([write for _, write in writes], ordered=False)
        except errors.BulkWriteError as error:
            # A duplicate key means that an earlier form of the same report is there.
            failures = [each for each in error.details["writeErrors"] if each["code"] != _DUPLICATE_KEY]
            if error.details["writeConcernErrors"] or any(each["code"] not in _BAD_DOCUMENT for each in failures):
                raise
            refused += [
                self._refusals.set_aside(writes[int(each["index"])][0], each["errmsg"][:300]) for each in failures
            ]
        return refused

    def _explain(self, error: errors.PyMongoError) -> RoadpulseError:
        if isinstance(error, errors.BulkWriteError):  # Its own message quotes the posts.
            failures = error.details["writeErrors"] + error.details["writeConcernErrors"]
            return UnavailableError(f"a write failed with the codes {sorted({each['code'] for each in failures})}")
        said = re.split(r" \(configured timeouts|, Timeout: |, full error: ", str(error))[0][:300]
        if isinstance(error, errors.OperationFailure) and error.code in _DENIED:
            mend = "Give it a user who may write the collection, in [[consumers]]."
        elif "CERTIFICATE_VERIFY_FAILED" in said:
            mend = "Give the certificate, or its issuer's, as ca_file, and use a host name that it lists."
        else:
            return UnavailableError(said)
        return RoadpulseError(f"{self.url} refused the reports ({said.rstrip('.')}). {mend}")


def _replacement(document: Document) -> pymongo.ReplaceOne[dict[str, Any]]:
    """Return a document's write, with its time as a date and each location's `point` as GeoJSON."""
    fields = dict(document.fields)
    fields["_version"] = 2**62 if document.version is None else document.version
    if created := fields.get("created_at"):
        fields["created_at"] = datetime.fromisoformat(created)
    if spots := fields.get("locations"):
        fields["locations"] = [
            each | {"point": {"type": "Point", "coordinates": [each["lon"], each["lat"]]}} for each in spots
        ]
    if not is_shallow(fields, _MAX_DEPTH):
        raise ValueError(f"it is nested more than {_MAX_DEPTH} levels deep")
    bson.encode(fields)  # One that cannot be encoded would fail its whole batch.
    return pymongo.ReplaceOne({"_id": document.key, "_version": {"$lte": fields["_version"]}}, fields, upsert=True)
