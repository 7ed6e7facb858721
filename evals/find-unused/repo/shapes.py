import math


def circle_area(radius: float) -> float:
    return math.pi * radius**2


def ring_area(outer: float, inner: float) -> float:
    return circle_area(outer) - circle_area(inner)


def square_area(side: float) -> float:
    return side**2


def triangle_area(base: float, height: float) -> float:
    return base * height / 2
