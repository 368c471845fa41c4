"""Events as WSO2's XML: `<events><event><payloadData><road>…`."""

from collections.abc import Sequence
from typing import Any, NoReturn, cast

from lxml import etree

from ..model.errors import MalformedError
from .events import arrival, checked, missing_value, section_reader, sections
from .stream import Event, Stream

Element = etree._Element  # pyright: ignore[reportPrivateUsage]

_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_MAX_NAMESPACE = 256  # It is copied into the name of every element that it covers.


def encode(stream: Stream, events: Sequence[Event]) -> bytes:
    """Write events whose strings hold only what XML allows. A null string is left out, as WSO2 expects."""
    layout = [
        (f"<{section}>", [_tags(stream, name, index) for name, index in names.items()], f"</{section}>")
        for section, names in sections(stream).items()
    ]
    parts = ["<events>"]
    for event in events:
        parts.append("<event>")
        for opening, attributes, closing in layout:
            parts.append(opening)
            for index, start, end, null in attributes:
                value = event[index]
                if type(value) is str:
                    text = value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")
                    parts += start, text, end
                elif value is None:
                    parts.append(null)
                else:
                    parts += start, str(value).lower(), end
            parts.append(closing)
        parts.append("</event>")
    parts.append("</events>")
    return "".join(parts).encode()


def decode(stream: Stream, body: bytes) -> list[Event]:
    return read(stream, parse(body))


def parse(body: bytes) -> Element:
    """Return a document's root. A DTD, and so entities, are refused, and libxml2 refuses more than 256 levels."""
    parser = etree.XMLPullParser(
        ["start-ns"], resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        parser.feed(body)
        root = parser.close()
    except etree.XMLSyntaxError as error:
        raise MalformedError(f"The body is not XML that can be read: {str(error.msg)[:200]}.") from None
    if root.getroottree().docinfo.doctype:
        raise MalformedError("XML with a DOCTYPE or entities is not taken. Leave them out.")
    if any(len(namespace) > _MAX_NAMESPACE for _, (_, namespace) in parser.read_events()):
        raise MalformedError(f"A namespace may hold {_MAX_NAMESPACE} characters at most.")
    return root


def read(stream: Stream, root: Element) -> list[Event]:
    """Read `<events>`, an element that wraps it, or a lone `<event>`. Namespaces are passed over."""
    holder = [root] if _name(root) == "event" else root if _name(root) == "events" else root.find("{*}events")
    if holder is None:
        raise MalformedError(f"Expected <events>, not <{_name(root)[:100]}>.")
    now, read_row = arrival(), section_reader(stream)
    wanted = sections(stream)
    rows: list[list[Any]] = []
    try:
        for event in holder:
            if _name(event) != "event":
                raise MalformedError(f"Expected <event>, not <{_name(event)[:100]}>.")
            found = {name: _values(part) for part in event if (name := _name(part)) in wanted}
            if len(found) != len(event) and len(found) != sum(_name(part) in wanted for part in event):
                raise MalformedError(f"Event {len(rows) + 1} has a section twice. Give each event its own <event>.")
            rows.append(read_row(now, found))
    except KeyError as error:
        raise missing_value(stream, len(rows), error) from None
    return checked(stream, rows)


def _values(section: Element) -> dict[str, Any]:
    values: dict[str, Any] = {
        cast(str, leaf.tag).rpartition("}")[2]: _nested(leaf) if len(leaf) else leaf.text or _empty(leaf)
        for leaf in section
    }
    if len(values) != len(section):
        raise MalformedError(f"A <{_name(section)}> has an element twice. Give each event its own <event>.")
    return values


def _nested(leaf: Element) -> NoReturn:
    raise MalformedError(f"<{_name(leaf)[:100]}> holds other elements. A value is text: write < as &lt;.")


def _empty(leaf: Element) -> str | None:
    return None if leaf.get(f"{{{_XSI}}}nil") in ("true", "1") else ""


def _name(element: Element) -> str:
    return cast(str, element.tag).rpartition("}")[2]


def _tags(stream: Stream, name: str, index: int) -> tuple[int, str, str, str]:
    null = "" if stream.attributes[index - 1].type == "string" else f'<{name} xmlns:xsi="{_XSI}" xsi:nil="true"/>'
    return index, f"<{name}>", f"</{name}>", null
