def is_palindrome(text: str) -> bool:
    letters = [char for char in text.lower() if char.isalpha()]
    return letters == letters[::-1]
