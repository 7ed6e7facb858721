from notify import send


def welcome(address: str) -> str:
    return send(address, "Welcome")
