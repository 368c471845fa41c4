"""Converts values from one type to another, as Java does."""

import math
import re
from decimal import Decimal
from typing import Any, cast

from ...transport.stream import Type

BITS = {"int": 31, "long": 63}
DECIMAL = re.compile(r"\s*([-+]?(?:NaN|Infinity|[\d.]+(?:[eE][-+]?\d+)?))[fFdD]?\s*")
CLASSES: dict[Type, type] = {"string": str, "int": int, "long": int, "float": float, "double": float, "bool": bool}
JAVA_NAMES: dict[Type, str] = {"int": "Integer", "bool": "Boolean"}


def to_text(value: object) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(map(to_text, cast(list[object], value)))}]"
    if not isinstance(value, float):
        return str(value)
    if not math.isfinite(value):
        return str(Decimal(value))
    if not value or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    digits, _, exponent = f"{Decimal(repr(value)).normalize():E}".partition("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


def convert(value: Any, to: Type) -> Any:
    if to == "string":
        return to_text(value)
    if to == "bool":
        return value.lower() == "true" if isinstance(value, str) else value == 1
    if to not in BITS:
        if isinstance(value, str):
            return float(found[1]) if (found := DECIMAL.fullmatch(value)) else None
        return float(value)
    limit = 2 ** BITS[to]
    if isinstance(value, str):
        return int(value) if re.fullmatch(r"[-+]?\d+", value) and -limit <= int(value) < limit else None
    if isinstance(value, float):
        return 0 if math.isnan(value) else int(max(-limit, min(value, limit - 1)))
    return int(value)


def cast_object(value: object, to: Type) -> object:
    if type(value) is int and CLASSES[to] is float:
        return float(value)
    return value if type(value) is CLASSES[to] else None


def is_instance(value: object, of: Type) -> bool:
    """Test an object's type. A whole number is an int or a long by its size, and no other is a float."""
    if type(value) is int and of in BITS:
        return (-(2**31) <= value < 2**31) == (of == "int")
    return type(value) is CLASSES[of] and of != "float"
