import postage
import pricing


def quote(net: int, grams: int) -> int:
    return pricing.calc(net) + postage.calc(grams)
