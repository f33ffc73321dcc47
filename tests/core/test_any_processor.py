"""What is stored or replayed is the same to the last bit, whichever instructions computed it."""

import ast
import json
import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from tests.core.fingerprints import CASES, fingerprints
from tests.releases.release import ROOT
from whytree.core.explain.contributions import _quadrature

# NumPy gives these to BLAS, or has a version of each for some processors.
BY_PROCESSOR = {
    *("dot", "vdot", "vecdot", "inner", "matmul", "tensordot", "einsum", "cov", "corrcoef", "convolve"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "power", "cbrt", "tanh"),
}


def oldest_processor():
    """Settings that only take instructions away, so that any machine can run them."""
    found = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    settings = {"NPY_DISABLE_CPU_FEATURES": " ".join(found)}
    if blas := {"x86_64": "Nehalem", "aarch64": "ARMV8"}.get(platform.machine()):
        settings["OPENBLAS_CORETYPE"] = blas
    # A machine that has such a setting of its own may need it.
    return settings | dict(os.environ)


def fingerprints_with(environment, cases):
    command = [sys.executable, "-m", "tests.core.fingerprints", *cases]
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=environment))


def test_models_scores_and_answers_are_the_same_with_other_blas_and_numpy_code():
    assert fingerprints_with(oldest_processor(), CASES) == fingerprints(CASES)


def test_they_are_the_same_from_kernels_compiled_for_any_processor():
    # Each criterion is compiled anew. This one has the most sums of products, which a compiler might fuse.
    generic = oldest_processor() | {"NUMBA_CPU_NAME": "generic"}
    assert fingerprints_with(generic, ["model_tree"]) == fingerprints(["model_tree"])


def rounds_by_processor(node):
    match node:
        case ast.MatMult() | ast.keyword(arg="fastmath") | ast.Attribute(attr="dot"):
            return True
        case ast.Attribute(value=ast.Name(id="np")):
            return node.attr in BY_PROCESSOR
    return False


def test_the_source_has_no_arithmetic_that_rounds_by_processor():
    found = [
        file
        for folder in ("core", "service")
        for file in (ROOT / folder).rglob("*.py")
        if any(map(rounds_by_processor, ast.walk(ast.parse(file.read_bytes()))))
    ]
    assert found == [], "Use whytree.core.arithmetic."


@pytest.mark.parametrize("count", [1, 2, 3, 10, 60, 400])
def test_the_contributions_quadrature_integrates_every_power_that_it_must(count):
    points, weights = _quadrature(count)
    powers = np.arange(2 * count)
    assert points ** powers[:, None] @ weights == pytest.approx(1 / (powers + 1), rel=1e-12, abs=0)
