import unittest

from cart import total


class TotalTest(unittest.TestCase):
    def test_a_small_order_pays_shipping(self) -> None:
        self.assertEqual(total([1000, 500]), 1995)

    def test_a_discount_comes_before_shipping(self) -> None:
        self.assertEqual(total([6000], percent_off=50), 3495)

    def test_shipping_is_free_from_50_dollars(self) -> None:
        self.assertEqual(total([5000]), 5000)
