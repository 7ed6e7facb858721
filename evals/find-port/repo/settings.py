import json
from pathlib import Path

PROFILES = {"development": "local", "production": "live"}


def load(environment: str) -> dict[str, int]:
    settings: dict[str, int] = {}
    for name in ("base", PROFILES[environment]):
        settings |= json.loads(Path(f"config/{name}.json").read_text())
    return settings
