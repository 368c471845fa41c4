"""The functions that an expression can call, apart from those that the compiler writes in line."""

from . import dates, lists, numbers, text
from .signature import Function

BUILT_IN: dict[str, list[Function]] = {}
for _function in (*text.FUNCTIONS, *numbers.FUNCTIONS, *dates.FUNCTIONS, *lists.FUNCTIONS):
    BUILT_IN.setdefault(_function.name, []).append(_function)
