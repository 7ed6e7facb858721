from os import getenv as setting


def interval_hours() -> int:
    return int(setting("BACKUP_HOURS", "24"))
