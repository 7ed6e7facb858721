def mean(values: list[float]) -> float:
    return sum(values) / len(values)


def median(values: list[float]) -> float:
    middle = len(values) // 2
    return sorted(values)[middle]
