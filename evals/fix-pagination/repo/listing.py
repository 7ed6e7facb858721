from paging import page, page_count


def all_pages(items: list[str], size: int) -> list[list[str]]:
    count = page_count(len(items), size)
    return [page(items, number, size) for number in range(1, count + 1)]
