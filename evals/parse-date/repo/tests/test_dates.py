from datetime import date

import pytest

from shop.dates import parse_date


def test_parse_date_reads_the_day_first() -> None:
    assert parse_date("03/04/2024") == date(2024, 4, 3)
    assert parse_date("31/12/2024") == date(2024, 12, 31)


def test_parse_date_reads_iso() -> None:
    assert parse_date("2024-04-03") == date(2024, 4, 3)
    assert parse_date("2024-02-29") == date(2024, 2, 29)


def test_parse_date_refuses_the_month_first() -> None:
    with pytest.raises(ValueError):
        parse_date("12/31/2024")
