"""Monthly reports."""

from datetime import date

from shop.dates import parse_date


def month_start(year: int, month: int) -> date:
    # parse_date raises ValueError for a month that does not exist.
    first = f"{month:02}/01/{year}"
    return parse_date(first)
