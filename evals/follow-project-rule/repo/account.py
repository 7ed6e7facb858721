def deposit(balance: int, amount: int) -> int:
    return balance + amount
