def subject(text: str) -> str:
    return text.splitlines()[0]


def deliver(address: str, text: str) -> str:
    return f"mail to {address}: {subject(text)}"
