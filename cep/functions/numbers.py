"""The `math:` functions, and `geo:distance`."""

import math
import random

from ...transport.stream import Type
from .convert import convert
from .signature import NUMBERS, Function

EARTH_RADIUS_M = 6_371_000
DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


def distance(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """Metres along the great circle."""
    north, east = math.sin(math.radians(lat2 - lat1) / 2), math.sin(math.radians(lon2 - lon1) / 2)
    chord = north * north + math.cos(math.radians(lat1)) * math.cos(math.radians(lat2)) * east * east
    return 2 * EARTH_RADIUS_M * math.asin(min(1.0, math.sqrt(chord)))


def in_base(number: int, base: int) -> str:
    rest, digit = divmod(abs(number), base)
    return "-" * (number < 0) + (in_base(rest, base) if rest else "") + DIGITS[digit]


def unsigned(name: str, base: int) -> list[Function]:
    return [
        Function(name, "int", "string", lambda number: in_base(number % 2**32, base)),
        Function(name, "long", "string", lambda number: in_base(number % 2**64, base)),
    ]


def parser(name: str, to: Type) -> Function:
    return Function(name, "string", to, lambda text: convert(text, to))


def nearest(number: float) -> int:
    return math.floor(number + 0.5)


SAME_NAME = (
    "acos",
    "asin",
    "atan",
    "cbrt",
    "cos",
    "cosh",
    "exp",
    "log10",
    "log2",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
)

FUNCTIONS = [
    Function("geo:distance", "number number number number", "double", distance),
    *(Function(f"math:{name}", "number", "double", getattr(math, name)) for name in SAME_NAME),
    Function("math:abs", "number", "double", math.fabs),
    Function("math:atan", "number number", "double", math.atan2),
    Function("math:ceil", "number", "double", lambda number: float(math.ceil(number))),
    Function("math:conv", "string whole whole", "string", lambda text, old, new: in_base(int(text, old), new)),
    Function("math:copySign", "number number", "double", math.copysign),
    Function("math:e", "", "double", lambda: math.e),
    Function("math:floor", "number", "double", lambda number: float(math.floor(number))),
    Function("math:getExponent", "number", "int", lambda number: math.frexp(number)[1] - 1),
    Function("math:isInfinite", "number", "bool", math.isinf),
    Function("math:isNan", "number", "bool", math.isnan),
    Function("math:ln", "number", "double", math.log),
    Function("math:log", "number number", "double", math.log),
    Function("math:max", "number number", "double", lambda a, b: float(max(a, b))),
    Function("math:min", "number number", "double", lambda a, b: float(min(a, b))),
    Function("math:pi", "", "double", lambda: math.pi),
    Function("math:power", "number number", "double", math.pow),
    Function("math:rand", "", "double", random.random, stable=False),
    Function("math:round", "float", "int", nearest),
    Function("math:round", "number", "long", nearest),
    Function("math:signum", "number", "int", lambda number: (number > 0) - (number < 0)),
    Function("math:toDegrees", "number", "double", math.degrees),
    Function("math:toRadians", "number", "double", math.radians),
    *unsigned("math:bin", 2),
    *unsigned("math:oct", 8),
    *unsigned("math:hex", 16),
    *(parser(f"math:parse{to.title()}", to) for to in NUMBERS),
]
