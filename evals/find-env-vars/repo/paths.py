import os


def destination() -> str:
    # BACKUP_HOME is no longer read.
    return os.environ["BACKUP_DIR"]
