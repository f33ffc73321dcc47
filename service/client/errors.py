from typing import Any


class ServiceError(Exception):
    """A call that failed. `status` is None when no answer came; `problem` is the service's problem JSON.

    `retry_after` is the seconds that the answer asks a caller to wait, if it does.
    """

    def __init__(
        self,
        detail: str,
        status: int | None = None,
        problem: dict[str, Any] | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(detail, status, problem)
        self.detail = detail
        self.status = status
        self.problem = problem
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.detail
