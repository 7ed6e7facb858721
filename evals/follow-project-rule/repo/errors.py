class LedgerError(Exception):
    """An operation was refused."""
