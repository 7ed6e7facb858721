def calc(grams: int) -> int:
    return 300 + grams // 10
