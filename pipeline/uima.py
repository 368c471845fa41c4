"""A CAS as Apache UIMA writes one, in XMI or JSON. Cassis turns our offsets into UTF-16 units, and back."""
# Cassis makes its classes at run time, so they have no types.
# pyright: reportUnknownMemberType=false

import json
import re
import warnings
from datetime import UTC
from functools import cache
from typing import Any, Literal, get_type_hints

import cassis
import msgspec
from cassis.typesystem import TypeNotFoundError, TypeSystemMode

from ..model.posts import Post
from .annotations import Annotation, Known
from .cas import Cas
from .errors import InputError

VERSION = 2

Format = Literal["xmi", "cas-json"]

_PACKAGE = "roadpulse.type."
_SPAN, _POST, _RESULT, _FIELD = (_PACKAGE + name for name in ("Span", "Post", "Result", "Field"))
_KINDS: dict[str, type[Annotation]] = {_PACKAGE + kind.__name__: kind for kind in Known.__args__}
_RANGES: dict[object, str] = {bool: "Boolean", int: "Integer", float: "Double"}
_POST_FEATURES = tuple(name for name in Post.__struct_fields__ if name != "text")  # The text is the document.

_FORBIDDEN: dict[Format, re.Pattern[str]] = {
    "xmi": re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"),
    "cas-json": re.compile("[\ud800-\udfff]"),
}
_DECLARATION = re.compile(r"\s*<\?xml[^>]*>\s*")
_STATED_VERSION = re.compile(r' roadpulse_format="(\d{1,9})"|"roadpulse_format":\s*(\d{1,9})')


@cache
def type_system() -> cassis.TypeSystem:
    """Return UIMA's types for a post and its annotations, with a feature for each of their fields."""
    system = cassis.TypeSystem()

    def define(name: str, parent: str, about: str, features: dict[str, str]) -> None:
        kind = system.create_type(name, parent, description=about)
        for feature, range_ in features.items():
            system.create_feature(kind, feature, f"uima.cas.{range_}")

    texts = dict.fromkeys((*_POST_FEATURES, "failure", "exact"), "String")
    about = "The post. `point` is JSON. Where a character had to be replaced, `exact` holds the true post, as JSON."
    define(_POST, "uima.tcas.Annotation", about, {"roadpulse_format": "Integer", **texts})
    named = {"name": "String", "json": "String"}
    define(_RESULT, "uima.tcas.Annotation", "What a user's annotator returned.", named)
    define(_FIELD, "uima.tcas.Annotation", "A part of a result that rules can use.", named)
    define(_SPAN, "uima.tcas.Annotation", "Of several, the lowest rank is the main one.", {"rank": "Integer"})
    for name, kind in _KINDS.items():
        hints = get_type_hints(kind)
        ranges = {f: "DoubleArray" if f == "shape" else _RANGES.get(hints[f], "String") for f in _features(kind)}
        define(name, _SPAN, kind.__doc__ or "", ranges)
    return system


def dumps(cas: Cas, format: Format) -> str:
    """Write a CAS as one line. JSON brings its types along, and XMI needs `type_system()` beside it."""
    types: Any = type_system().get_type

    def carried(value: Any) -> Any:
        return _FORBIDDEN[format].sub("\ufffd", value) if isinstance(value, str) else value

    document = cassis.Cas(type_system(), sofa_string=carried(cas.text), sofa_mime="text/plain")

    def add(kind: str, begin: int, end: int, /, **features: Any) -> None:
        document.add(types(kind)(begin=begin, end=end, **{name: carried(each) for name, each in features.items()}))

    post: dict[str, Any] = msgspec.to_builtins(cas.post)
    exact = json.dumps(post) if any(carried(value) != value for value in post.values()) else None
    stated = {name: post.get(name) for name in _POST_FEATURES} | {"point": cas.post.point and json.dumps(post["point"])}
    add(_POST, 0, len(cas.text), roadpulse_format=VERSION, failure=cas.failure, exact=exact, **stated)
    for rank, found in enumerate(cas.annotations):
        if _KINDS.get(name := _PACKAGE + type(found).__name__) is type(found):
            features = {feature: getattr(found, feature) for feature in _features(type(found))}
            if shape := features.pop("shape", None):
                features["shape"] = types("uima.cas.DoubleArray")(elements=[each for point in shape for each in point])
            add(name, found.start, found.end, rank=rank, **features)
    for kind, values in ((_RESULT, cas.results), (_FIELD, cas.fields)):
        for name, value in values.items():
            add(kind, 0, len(cas.text), name=name, json=json.dumps(msgspec.to_builtins(value)))
    if format == "xmi":
        return str(document.to_xmi()).replace("\n", "", 1)
    return str(document.to_json(type_system_mode=TypeSystemMode.MINIMAL))


def loads(text: str) -> Cas:
    """Read a CAS in either format. Other programs' types are left out, and one with no post has the id ""."""
    if (stated := _STATED_VERSION.search(text)) and (version := int(stated[1] or stated[2])) > VERSION:
        raise InputError(f"This CAS has format {version}, and this roadpulse reads up to {VERSION}. Upgrade it.")
    try:
        with warnings.catch_warnings(action="ignore"):  # About the types that are left out.
            return _from_document(_parse(text))
    except Exception as error:  # Cassis has no error of its own: it raises whatever its parsers do.
        raise InputError(f"This CAS is damaged ({str(error)[:200]!r}). Write or copy it again.") from error


def _parse(text: str) -> Any:
    if text.lstrip().startswith("{"):
        try:
            return cassis.load_cas_from_json(text, type_system(), merge_typesystem=False)
        except (TypeNotFoundError, TypeError):
            return cassis.load_cas_from_json(text)  # Its own types are slow to load, so only when ours do not fit.
    if "<!DOCTYPE" in text:
        raise ValueError("XMI has no DOCTYPE")
    declaration = _DECLARATION.match(text)  # The encoding that it names no longer holds.
    return cassis.load_cas_from_xmi(text[declaration.end() if declaration else 0 :], type_system(), lenient=True)


def _from_document(document: Any) -> Cas:
    def select(kind: str) -> list[Any]:
        return document.select(kind) if document.typesystem.contains_type(kind) else []

    cas = Cas(Post(id="", text=document.sofa_string or ""))
    for head in select(_POST)[:1]:
        post = _stated(head, _POST_FEATURES)
        post |= {"text": cas.text, "point": json.loads(post.get("point", "null"))}
        cas.post, cas.failure = msgspec.convert(json.loads(head.exact) if head.exact else post, Post), head.failure
        if time := cas.post.created_at:
            if not time.tzinfo:
                raise ValueError("created_at has no time zone")
            cas.post = msgspec.structs.replace(cas.post, created_at=time.astimezone(UTC))
    for span in sorted(select(_SPAN), key=lambda span: (span.rank is None, span.rank)):
        if kind := _KINDS.get(span.type.name):
            features = _stated(span, _features(kind))
            if shape := features.pop("shape", None):
                features["shape"] = list(zip(shape.elements[::2], shape.elements[1::2], strict=True))
            cas.add(msgspec.convert({"start": span.begin, "end": span.end, **features}, kind))
    for kind, values in ((_RESULT, cas.results), (_FIELD, cas.fields)):
        for each in sorted(select(kind), key=lambda each: each.xmiID):
            values[each.name] = json.loads(each.json)
    return cas


def _features(kind: type[Annotation]) -> tuple[str, ...]:
    return kind.__struct_fields__[2:]  # UIMA has its own begin and end.


def _stated(structure: Any, features: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in features if (value := getattr(structure, name, None)) is not None}
