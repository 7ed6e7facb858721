import pytest

from greeter import greet


@pytest.mark.parametrize("name", ["world", "世界"])
def test_greet(name: str) -> None:
    assert greet(name) == f"Hello, {name}!"
