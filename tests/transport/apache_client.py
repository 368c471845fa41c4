"""A Databridge client on Apache's own `thrift` package. It shares no code with roadpulse."""

from contextlib import closing
from types import SimpleNamespace

from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TApplicationException, TMessageType, TType
from thrift.transport import TSocket, TSSLSocket, TTransport

from roadpulse.transport.tls import client_context

LISTS = {"ints": TType.I32, "longs": TType.I64, "doubles": TType.DOUBLE, "bools": TType.BOOL, "strings": TType.STRING}
STRING_MAP = (TType.STRING, "UTF8", TType.STRING, "UTF8", False)
BUNDLE = (
    (1, TType.STRING, "session", "UTF8", None),
    (2, TType.I32, "count", None, None),
    *((n, TType.LIST, name, (kind, "UTF8", False), None) for n, (name, kind) in enumerate(LISTS.items(), 3)),
    (8, TType.MAP, "arbitrary", (TType.I32, None, TType.MAP, STRING_MAP, False), None),
)


class Thrown(Exception):
    """A declared exception: the id of its field in the reply, then its message."""


def client(port, ca_file=None):
    if ca_file:
        return closing(Client(TSSLSocket.TSSLSocket("127.0.0.1", port + 100, ssl_context=client_context(ca_file))))
    return closing(Client(TSocket.TSocket("127.0.0.1", port)))


class Client:
    def __init__(self, socket):
        self.transport = TTransport.TBufferedTransport(socket)
        self.wire = TBinaryProtocol(self.transport)
        self.transport.open()
        self.seq = 0

    def close(self):
        self.transport.close()

    def publish(self, session, count, **lists):
        return self.call("publish", dict.fromkeys([*LISTS, "arbitrary"]) | lists | {"session": session, "count": count})

    def call(self, name, *arguments):
        self.seq += 1
        self.wire.writeMessageBegin(name, TMessageType.CALL, self.seq)
        for number, argument in enumerate(arguments, 1):
            if isinstance(argument, str):
                self.wire.writeFieldBegin("", TType.STRING, number)
                self.wire.writeString(argument)
            else:
                self.wire.writeFieldBegin("", TType.STRUCT, number)
                self.wire.writeStruct(SimpleNamespace(**argument), BUNDLE)
        self.wire.writeFieldStop()
        self.transport.flush()
        return self.reply((name, self.seq))

    def reply(self, to=None):
        name, kind, seq = self.wire.readMessageBegin()
        assert to in (None, (name, seq))
        if kind == TMessageType.EXCEPTION:
            error = TApplicationException()
            error.read(self.wire)
            raise error
        result = self._struct()
        for field, thrown in result.items():
            if field:
                raise Thrown(field, thrown[1])
        return result.get(0)

    def _struct(self):
        readers = {TType.STRING: self.wire.readString, TType.BOOL: self.wire.readBool, TType.STRUCT: self._struct}
        fields = {}
        while (field := self.wire.readFieldBegin())[1] != TType.STOP:
            fields[field[2]] = readers[field[1]]()
        return fields
