"""Older names that some modules still use."""

from shop.dates import parse_date as to_date

__all__ = ["to_date"]
