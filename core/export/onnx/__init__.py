"""The model as ONNX. The library is large, so only an export in this format loads it."""

from whytree.core.export.judgement_words import refuse_judgement
from whytree.core.export.unanswered import BLEND_TERMS, check_blending
from whytree.core.problems import InputError, LimitError
from whytree.core.tree.model import Model

_TERMS = (
    "Each input has a value per row. A number is a double, and NaN if missing. A date is a double too: days "
    "since 1970-01-01. A category is a string, spelled exactly as in training: any other counts as missing. "
    "No answer is an empty class, NaN and the rule -1. A row with an infinity, or without a required value, "
    "gets none."
)
# The most that a protocol buffer holds, less room for names.
_MOST_BYTES = 1_900_000_000
_BYTES_PER_NODE = 40


def check(model: Model) -> None:
    refuse_judgement(model, "ONNX")
    _check_inputs(model)
    if sum(tree.value.nbytes + tree.n_nodes * _BYTES_PER_NODE for tree in model.trees) > _MOST_BYTES:
        raise LimitError(
            "An ONNX file holds 2 GB, which is too little. Train fewer or smaller trees.", "format"
        )


def render(model: Model, *, blend: str | None = None) -> bytes:
    check(model)
    terms = _TERMS + (BLEND_TERMS if check_blending(model, "ONNX", blend) else "")

    from whytree.core.export.onnx.answers import graph_of

    return graph_of(model).serialized(terms)


def _check_inputs(model: Model) -> None:
    for name in model.inputs:
        if not name or "\0" in name:
            fault = f"An ONNX input cannot be named {name!r:.80}"
        elif "" in model.schema.features[model.schema.index_of[name]].categories:
            fault = f"{name!r:.80} has an empty category, which ONNX could not tell from a missing value"
        else:
            continue
        raise InputError(f"{fault}. Rename it and train again, or export as `python`.", "format")
