"""The demo's models. `python -m whytree.service.demo.examples NAME` compiles what that one's training needs.

`make demo` runs this while it is still installing, so it imports no more than the Makefile's ENGINE.
"""

import fcntl
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from whytree.service.demo import applicants
from whytree.service.processes.compiler import place_kernel_cache
from whytree.service.processes.garbage_collection import collect_less_often
from whytree.service.settings import Settings

_LOANS = Path(__file__).with_name("loan.csv")


class Example(NamedTuple):
    model: str
    dataset: str
    table: Callable[[], bytes]
    training: dict[str, Any]


_CREDIT = {
    "target": applicants.TARGET,
    "adverse": applicants.ADVERSE,
    "outcome_words": {applicants.ADVERSE: "declined", "repaid": "approved"},
    "features": {
        # A letter advises changing only what is unlocked in so many words.
        "amount": {"label": "loan amount", "locked": False},
        "debt_ratio": {"locked": False},
        "monthly_income": {"locked": False},
        "late_payments": {"label": "number of late payments", "locked": True},
        "years_in_job": {"label": "number of years in your job", "locked": True},
        "employment": {"locked": True},
        "housing": {"locked": True},
        "purpose": {"locked": True},
    },
    "bands": [
        {"name": "A", "from": 0, "action": "accept"},
        {"name": "B", "from": 0.2, "action": "refer"},
        {"name": "C", "from": 0.4, "action": "refuse"},
    ],
    "policy": [
        {"name": "large loan", "when": [{"feature": "amount", "op": ">", "value": 40000}], "action": "refer"}
    ],
}
LOAN = Example(
    "loan", "loan", _LOANS.read_bytes, {"target": "decision", "algorithm": "cart", "adverse": "reject"}
)
TREE = Example("made-up-credit", "made-up-credit", applicants.made_up_applicants, _CREDIT)
SCORECARD = TREE._replace(model="made-up-scorecard", training=_CREDIT | {"algorithm": "scorecard"})


@contextmanager
def compiler_turn() -> Iterator[None]:
    """Held while an example compiles, so that another process can wait, and not do the same work again."""
    with _LOANS.open("rb") as file:
        with suppress(OSError):  # Some file systems have no locks.
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def compile_for(example: Example) -> None:
    """A kernel is compiled for the types that it meets, so this trains on the very table."""
    from whytree.core.learn.request import TrainingRequest
    from whytree.core.learn.training import train
    from whytree.core.table.reading import read_table

    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        file.write(example.table())
        file.flush()
        table = read_table(file.name).table
    asked = {
        name: example.training[name] for name in example.training.keys() & {"target", "algorithm", "adverse"}
    }
    train(table, TrainingRequest(**asked))


def main(model: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background job would not hear Ctrl-C.
    collect_less_often()
    with compiler_turn():
        place_kernel_cache(Settings.from_environment())
        compile_for({each.model: each for each in (LOAN, TREE, SCORECARD)}[model])


if __name__ == "__main__":
    main(*sys.argv[1:])
