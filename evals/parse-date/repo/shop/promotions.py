"""Seasonal offers."""

from datetime import date

from shop.dates import parse_date

SALE_ENDS = "25/12/2024"


def sale_is_on(today: date) -> bool:
    # Before the sale moved, this was parse_date("2024-11-29").
    return today <= parse_date(SALE_ENDS)
