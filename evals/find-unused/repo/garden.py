import shapes
from shapes import triangle_area as bed


def planted() -> float:
    # The lawn used to be square_area(4).
    return shapes.ring_area(3, 1) + bed(2, 5)
