from pricing import calc as with_tax


def total(prices: list[int]) -> int:
    return sum(with_tax(price) for price in prices)
