"""What was typed into a form, and what was wrong with it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from flask import request
from marshmallow import ValidationError
from werkzeug.datastructures import MultiDict

from whytree.core.problems import InputError
from whytree.service.base.errors import Problem
from whytree.service.console.messages import said


def sent_values(values: MultiDict[str, Any] | None = None) -> list[tuple[str, list[Any]]]:
    """What tells one sending from another. A new sign-in does not."""
    sent = request.form if values is None else values
    return sorted(each for each in sent.lists() if each[0] != "csrf_token")


class Form:
    """A control is named as the API names its field, such as `params.max_depth`, so that errors find it."""

    def __init__(self, defaults: Mapping[str, Any] | None = None, *, reads_body: bool = True) -> None:
        is_sent = reads_body and request.method == "POST"
        self.values: MultiDict[str, Any] = request.form if is_sent else MultiDict(defaults)
        self.errors: dict[str | None, list[str]] = {}
        self.status = 200
        self._shown: set[str | None] = set()

    def filled(self, *names: str) -> dict[str, str]:
        """Those of the named controls that were not left blank."""
        typed = {name: self.values.get(name, "").replace("\r\n", "\n") for name in names}
        return {name: text for name, text in typed.items() if text.strip()}

    def retry_key(self, *more: str) -> str | None:
        """An idempotency key. The same page sent again with the same values has the same one."""
        if not self.values.get("once"):
            return None
        return hashlib.sha256(json.dumps([sent_values(self.values), more]).encode()).hexdigest()

    def refuse(self, field: str | None, message: str, status: int = 422) -> None:
        self.errors.setdefault(field, []).append(said(message))
        self.status = status

    @contextmanager
    def catching(self) -> Iterator[None]:
        """A refusal ends the block, and goes beside its field. The view then shows the form again."""
        try:
            yield
        except ValidationError as error:
            self._note(Problem.from_messages(error.messages))
        except (InputError, Problem) as error:
            self._note(Problem.of(error))

    def errors_of(self, field: str) -> list[str]:
        self._shown.add(field)
        return self.errors.get(field, [])

    def unshown_errors_of(self, field: str) -> list[str]:
        """For controls that share a name, of which only the first shows the errors."""
        return [] if field in self._shown else self.errors_of(field)

    def other_errors(self) -> list[str]:
        """Those that no control has shown so far."""
        return [
            each for field, messages in self.errors.items() if field not in self._shown for each in messages
        ]

    def _note(self, problem: Problem) -> None:
        for field, message in problem.errors or [(None, problem.detail)]:
            self.refuse(field, message, problem.status)
