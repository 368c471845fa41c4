"""Events in a SOAP envelope, the faults that refuse them, and the WSDL that describes them."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from ..model.errors import MalformedError
from . import xml_events
from .events import sections
from .stream import Event, Stream

ACTION = "urn:receive"


class SoapVersion(NamedTuple):
    namespace: str
    media_type: str


SOAP_11 = SoapVersion("http://schemas.xmlsoap.org/soap/envelope/", "text/xml")
SOAP_12 = SoapVersion("http://www.w3.org/2003/05/soap-envelope", "application/soap+xml")

_XSD_TYPES = {"int": "int", "long": "long", "float": "double", "double": "double", "bool": "boolean"}


class Fault(NamedTuple):
    reason: str
    senders: bool  # The sender's own fault, so that the same request will fail again.


def encode(stream: Stream, events: Sequence[Event]) -> bytes:
    return _envelope(SOAP_11, xml_events.encode(stream, events))


def decode(stream: Stream, body: bytes) -> list[Event]:
    return xml_events.read(stream, _content(body))


def version_of(content_type: str) -> SoapVersion:
    return SOAP_12 if SOAP_12.media_type in content_type.lower() else SOAP_11


def encode_fault(version: SoapVersion, fault: Fault) -> bytes:
    reason = escape("".join(char if char.isprintable() else " " for char in fault.reason))
    if version is SOAP_11:
        code = "Client" if fault.senders else "Server"
        inner = f"<faultcode>soap:{code}</faultcode><faultstring>{reason}</faultstring>"
    else:
        code = "Sender" if fault.senders else "Receiver"
        inner = (
            f"<soap:Code><soap:Value>soap:{code}</soap:Value></soap:Code>"
            f'<soap:Reason><soap:Text xml:lang="en">{reason}</soap:Text></soap:Reason>'
        )
    return _envelope(version, f"<soap:Fault>{inner}</soap:Fault>".encode())


def decode_fault(body: bytes) -> Fault | None:
    try:
        fault = _content(body)
    except MalformedError:
        return None
    code = fault.findtext("faultcode") or fault.findtext("{*}Code/{*}Value")
    reason = fault.findtext("faultstring") or fault.findtext("{*}Reason/{*}Text") or ""
    return Fault(reason, "Server" not in code and "Receiver" not in code) if code else None


def wsdl(stream: Stream, address: str) -> bytes:
    """Return the WSDL 1.1 of a stream's `receive`, in SOAP 1.1 and 1.2. As in WSO2, events have no namespace."""
    parts = "".join(
        _complex(section, "".join(_leaf(name, stream.attributes[index - 1].type) for name, index in names.items()))
        for section, names in sections(stream).items()
    )
    bindings = ports = ""
    for soap in ("soap11", "soap12"):
        bindings += f"""
  <wsdl:binding name="{soap}" type="tns:Receiver">
    <{soap}:binding transport="http://schemas.xmlsoap.org/soap/http" style="document"/>
    <wsdl:operation name="receive">
      <{soap}:operation soapAction="{ACTION}"/>
      <wsdl:input><{soap}:body use="literal"/></wsdl:input>
    </wsdl:operation>
  </wsdl:binding>"""
        ports += f"""
    <wsdl:port name="{soap}" binding="tns:{soap}"><{soap}:address location={quoteattr(address)}/></wsdl:port>"""
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<wsdl:definitions targetNamespace="urn:roadpulse" xmlns:tns="urn:roadpulse"
    xmlns:wsdl="http://schemas.xmlsoap.org/wsdl/" xmlns:xs="http://www.w3.org/2001/XMLSchema"
    xmlns:soap11="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:soap12="http://schemas.xmlsoap.org/wsdl/soap12/">
  <wsdl:types>
    <xs:schema>{_complex("events", _complex("event", parts, ' minOccurs="0" maxOccurs="unbounded"'))}</xs:schema>
  </wsdl:types>
  <wsdl:message name="receiveRequest"><wsdl:part name="events" element="events"/></wsdl:message>
  <wsdl:portType name="Receiver">
    <wsdl:operation name="receive"><wsdl:input message="tns:receiveRequest"/></wsdl:operation>
  </wsdl:portType>{bindings}
  <wsdl:service name={quoteattr(stream.name)}>{ports}
  </wsdl:service>
</wsdl:definitions>
""".encode()


def _complex(name: str, content: str, occurs: str = "") -> str:
    sequence = f"<xs:complexType><xs:sequence>{content}</xs:sequence></xs:complexType>"
    return f'\n      <xs:element name="{name}"{occurs}>{sequence}</xs:element>'


def _leaf(name: str, kind: str) -> str:
    optional = ' minOccurs="0"' if kind == "string" else ""
    xsd_type = _XSD_TYPES.get(kind, "string")
    return f'\n        <xs:element name={quoteattr(name)} type="xs:{xsd_type}" nillable="true"{optional}/>'


def _envelope(version: SoapVersion, content: bytes) -> bytes:
    start = f'<?xml version="1.0" encoding="UTF-8"?><soap:Envelope xmlns:soap="{version.namespace}"><soap:Body>'
    return b"".join((start.encode(), content, b"</soap:Body></soap:Envelope>"))


def _content(body: bytes) -> xml_events.Element:
    root = xml_events.parse(body)
    for namespace, _ in (SOAP_11, SOAP_12):
        if root.tag == f"{{{namespace}}}Envelope":
            content = root.find(f"{{{namespace}}}Body/*")
            if content is None or content.getnext() is not None:
                raise MalformedError("The SOAP Body must hold one element, <events>.")
            return content
    raise MalformedError("The body is not a SOAP 1.1 or 1.2 envelope.")
