FREE_FROM = 5000
FLAT_RATE = 495


def shipping(cents: int) -> int:
    return 0 if cents > FREE_FROM else FLAT_RATE
