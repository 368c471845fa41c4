"""Division as Java does it, and the extremes of numbers that may be null."""


def quotient(dividend: int, divisor: int) -> int:
    return dividend // divisor if (dividend < 0) == (divisor < 0) else -(-dividend // divisor)


def remainder(dividend: float, divisor: float) -> float:
    return dividend % abs(divisor) if dividend >= 0 else -(-dividend % abs(divisor))


def maximum(*values: float | None) -> float | None:
    present = [value for value in values if value is not None]
    return max(present) if present else None


def minimum(*values: float | None) -> float | None:
    present = [value for value in values if value is not None]
    return min(present) if present else None
