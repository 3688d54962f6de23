"""Amounts as people read them."""

from datetime import timedelta
from decimal import Decimal

NOTHING = "—"


def money(amount: Decimal | float | str | None) -> str:
    """Dollars and cents, with more places below a dollar so that three digits always show."""
    if amount is None or amount == "":
        return NOTHING
    exact = Decimal(str(amount))
    places = 2 - exact.adjusted() if 0 < abs(exact) < 1 else 2
    whole, _, fraction = f"{abs(exact):,.{places}f}".partition(".")
    return f"{'-' if exact < 0 else ''}${whole}.{fraction.rstrip('0'):0<2}"


def duration(length: timedelta | float | str | None) -> str:
    """A number counts seconds."""
    if length is None or length == "":
        return NOTHING
    seconds = length.total_seconds() if isinstance(length, timedelta) else float(length)
    if round(seconds, 3) < 1:
        return f"{seconds * 1000:.0f} ms"
    if round(seconds, 1) < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {rest} s"
