"""Orders from the American warehouse."""

from datetime import date

from shop.compat import to_date


def order_day(row: str) -> date:
    """A row looks like `A-17,12/31/2024`."""
    _, day = row.split(",")
    return to_date(day)
