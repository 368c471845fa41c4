"""The `math:` functions, and `geo:distance`."""

import math
import random
from collections.abc import Callable
from functools import partial

from .convert import convert
from .signature import NUMBERS, Function

EARTH_RADIUS_M = 6_371_000
DEGREE = math.pi / 180
DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


def distance(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """Metres along the great circle."""
    north, east = math.sin((lat2 - lat1) * DEGREE / 2), math.sin((lon2 - lon1) * DEGREE / 2)
    half_chord = math.sqrt(north * north + math.cos(lat1 * DEGREE) * math.cos(lat2 * DEGREE) * east * east)
    return 2 * EARTH_RADIUS_M * math.asin(1.0 if half_chord > 1.0 else half_chord)


def in_base(number: int, base: int) -> str:
    rest, digit = divmod(abs(number), base)
    return "-" * (number < 0) + (in_base(rest, base) if rest else "") + DIGITS[digit]


def change_base(digits: str, old: int, new: int) -> str:
    return in_base(int(digits, old), new)


def unsigned(bits: int, base: int, number: int) -> str:
    return in_base(number % 2**bits, base)


def as_double(run: Callable[..., float], *numbers: float) -> float:
    return float(run(*numbers))


def exponent(number: float) -> int:
    return math.frexp(number)[1] - 1


def sign(number: float) -> int:
    return (number > 0) - (number < 0)


def nearest(number: float) -> int:
    return math.floor(number + 0.5)


AS_IN_PYTHON = "acos asin atan cbrt cos cosh exp log10 log2 sin sinh sqrt tan tanh"
BASES = {"bin": 2, "oct": 8, "hex": 16}

FUNCTIONS = [
    Function("geo:distance", "number number number number", "double", distance),
    *(Function(f"math:{name}", "number", "double", getattr(math, name)) for name in AS_IN_PYTHON.split()),
    Function("math:abs", "number", "double", math.fabs),
    Function("math:atan", "number number", "double", math.atan2),
    Function("math:ceil", "number", "double", partial(as_double, math.ceil)),
    Function("math:conv", "string whole whole", "string", change_base),
    Function("math:copySign", "number number", "double", math.copysign),
    Function("math:e", "", "double", lambda: math.e),
    Function("math:floor", "number", "double", partial(as_double, math.floor)),
    Function("math:getExponent", "number", "int", exponent),
    Function("math:isInfinite", "number", "bool", math.isinf),
    Function("math:isNan", "number", "bool", math.isnan),
    Function("math:ln", "number", "double", math.log),
    Function("math:log", "number number", "double", math.log),
    Function("math:max", "number number", "double", partial(as_double, max)),
    Function("math:min", "number number", "double", partial(as_double, min)),
    Function("math:pi", "", "double", lambda: math.pi),
    Function("math:power", "number number", "double", math.pow),
    Function("math:rand", "", "double", random.random, stable=False),
    Function("math:round", "float", "int", nearest),
    Function("math:round", "number", "long", nearest),
    Function("math:signum", "number", "int", sign),
    Function("math:toDegrees", "number", "double", math.degrees),
    Function("math:toRadians", "number", "double", math.radians),
    *(Function(f"math:{name}", "int", "string", partial(unsigned, 32, base)) for name, base in BASES.items()),
    *(Function(f"math:{name}", "long", "string", partial(unsigned, 64, base)) for name, base in BASES.items()),
    *(Function(f"math:parse{to.title()}", "string", to, partial(convert, to=to)) for to in NUMBERS),
]
