"""Short ways to train in a test."""

import numpy as np

from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.table.arrays import array_column
from whytree.core.table.table import Table


def table_of(**columns):
    return Table(array_column(name, np.array(list(cells), object)) for name, cells in columns.items())


def trained(table, algorithm="cart", *, target=None, n_jobs=None, request=None, **params):
    """Trains with no validation. The target is `y`, or else the last column; `w` holds weights."""
    target = target or ("y" if "y" in table else table.names[-1])
    fields = {"validation": None, "weight": "w" if "w" in table else None, **(request or {})}
    return train(table, TrainingRequest(target, algorithm, params=params, **fields), n_jobs=n_jobs)
