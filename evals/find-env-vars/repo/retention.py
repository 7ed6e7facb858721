import os

PREFIX = "BACKUP_"


def copies_kept() -> int:
    return int(os.environ.get(PREFIX + "KEEP", "7"))
