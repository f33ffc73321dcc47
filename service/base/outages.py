"""What counts as an outage: a fault of the surroundings, which the same request may outlive."""

# By name, since SQLAlchemy and both drivers each have their own classes.
_UNREACHABLE = {"OperationalError", "InterfaceError", "TimeoutError"}
# PostgreSQL's codes.
READ_ONLY = "25006"
_IDLE_TOO_LONG = "25P03"


class ChildDied(Exception):
    """A child process ended without an answer, most often because it ran out of memory."""


def outage_of(error: BaseException) -> str | None:
    """What to tell the caller, or None if the error is no outage."""
    code = getattr(getattr(error, "orig", error), "sqlstate", None)
    if code == _IDLE_TOO_LONG or any(kind.__name__ in _UNREACHABLE for kind in type(error).__mro__):
        return "The database cannot be reached or written to. Try again shortly."
    if code == READ_ONLY:
        return "The database is read-only, as during a failover. Try again shortly."
    if isinstance(error, OSError):
        return "The service cannot read or write its files. Try again shortly."
    if isinstance(error, ChildDied):
        return "The process doing this work died, probably for lack of memory."
    return None
