"""Deliveries."""

from datetime import date

from shop.dates import parse_date


def delivery_day(day: int, month: int, year: int) -> date:
    slot = f"{day:02}/{month:02}/{year}"
    return parse_date(slot)
