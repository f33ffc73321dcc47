"""What the code that answers a request may know of the connection that it came on."""

from contextvars import ContextVar


class Line:
    """This one stands for a caller in our own process. The web server has its own kind."""

    gives_way = False  # To predictions, for which a connection to the database is then left free.

    def has_hung_up(self) -> bool:
        return False

    def allow_body(self, most_bytes: int) -> None:
        """Say, before reading it, how much of a body of unknown length is worth waiting for."""

    def allow_waiting(self, is_allowed: bool) -> None:
        """Only while it has a place in the budget may a thread wait for the caller to read."""

    def pace(self, most_seconds: float) -> None:
        """This caller will ask again at once, so its answer should leave a moment late."""


current_line: ContextVar[Line] = ContextVar("line", default=Line())  # noqa: B039  It has no state.
