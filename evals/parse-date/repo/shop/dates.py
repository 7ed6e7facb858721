"""Reading dates."""

from datetime import date


def parse_date(text: str) -> date:
    if "/" not in text:
        return date.fromisoformat(text)
    day, month, year = (int(part) for part in text.split("/"))
    return date(year, month, day)
