def page_count(total: int, size: int) -> int:
    return total // size


def page(items: list[str], number: int, size: int) -> list[str]:
    start = (number - 1) * size
    return items[start : start + size]
