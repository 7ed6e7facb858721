from prices import discounted
from shipping import shipping


def total(prices: list[int], percent_off: int = 0) -> int:
    goods = discounted(sum(prices), percent_off)
    return goods + shipping(goods)
