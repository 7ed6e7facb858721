def calc(net: int) -> int:
    return net * 120 // 100
