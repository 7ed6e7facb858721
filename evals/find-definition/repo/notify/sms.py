def send(number: str, text: str) -> str:
    return f"sms to {number}: {text}"
