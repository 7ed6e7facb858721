"""Orders from the web shop."""

from datetime import date

from shop.dates import parse_date


def placed_on(timestamp: str) -> date:
    """A timestamp looks like `2024-12-31T09:30:00`."""
    return parse_date(timestamp[:10])
