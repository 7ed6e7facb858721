from notify.mail import deliver as send

__all__ = ["send"]
