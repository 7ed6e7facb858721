"""Invoices."""

from datetime import date, timedelta

from shop.dates import parse_date


def due_date(issued: date) -> date:
    # Invoices print the date in the form that parse_date reads back.
    printed = issued.strftime("%d/%m/%Y")
    return parse_date(printed) + timedelta(days=30)
