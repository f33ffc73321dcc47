"""The rows and the seed of each tree of a forest."""

from dataclasses import replace

import numpy as np

from whytree.core.learn.params import Params
from whytree.core.learn.training_data import Sample


def bag(sample: Sample, params: Params, tree: int) -> tuple[Sample, Params]:
    """A row that is drawn twice weighs twice. A tree does not depend on how many others there are."""
    random = np.random.RandomState([params["random_state"], tree])
    own_params = {**params, "random_state": int(random.randint(2**31))}
    if not params["bootstrap"]:
        return sample, own_params
    drawn = sample.rows[random.randint(len(sample.rows), size=len(sample.rows))]
    counts = np.bincount(drawn, minlength=len(sample.weight))
    return replace(sample, rows=np.flatnonzero(counts), weight=sample.weight * counts), own_params
