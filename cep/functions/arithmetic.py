"""Division as Java does it, and the extremes of numbers that may be null."""


def quotient(dividend: int, divisor: int) -> int:
    return dividend // divisor if (dividend < 0) == (divisor < 0) else -(-dividend // divisor)


def remainder(dividend: float, divisor: float) -> float:
    return dividend % abs(divisor) if dividend >= 0 else -(-dividend % abs(divisor))


def maximum(*values: float | None) -> float | None:
    return max((value for value in values if value is not None), default=None)


def minimum(*values: float | None) -> float | None:
    return min((value for value in values if value is not None), default=None)
