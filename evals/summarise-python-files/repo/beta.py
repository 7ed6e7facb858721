def is_prime(number: int) -> bool:
    return number > 1 and all(number % factor for factor in range(2, number))
