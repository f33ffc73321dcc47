import fcntl
import importlib.util
import os
import subprocess
import sys

import pytest
from numba.core.caching import IndexDataCacheFile

from whytree.core import kernel_cache
from whytree.core.learn.training import warm_up
from whytree.core.tree import model

SOURCE = """
from whytree.core.compiled import {decorator}
from whytree.core.tree.model import TIE

@{decorator}
def tie_above(number):
    return number + TIE
"""


@pytest.fixture(params=["kernel", "package_kernel"])
def fresh_kernel(request, tmp_path, monkeypatch):
    """Gives the kernel as a new process would find it."""
    source = tmp_path / "sample.py"
    source.write_text(SOURCE.format(decorator=request.param))

    def load():
        kernel_cache._imported_by.cache_clear()
        spec = importlib.util.spec_from_file_location("sample", source)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "sample", module)
        spec.loader.exec_module(module)
        return module.tie_above

    yield load
    kernel_cache._imported_by.cache_clear()


def test_a_kernel_is_compiled_again_only_when_an_imported_constant_changes(fresh_kernel, monkeypatch):
    assert fresh_kernel()(0.0) == model.TIE
    again = fresh_kernel()
    assert again(0.0) == model.TIE
    assert again.stats.cache_hits
    monkeypatch.setattr(model, "TIE", 0.5)
    assert fresh_kernel()(0.0) == 0.5


def test_nobody_else_may_read_or_write_the_cache_during_a_save(fresh_kernel, monkeypatch):
    saved = []

    def save(cache_file, key, data):
        folder = os.open(cache_file._cache_path, os.O_RDONLY)
        with pytest.raises(BlockingIOError):
            fcntl.flock(folder, fcntl.LOCK_SH | fcntl.LOCK_NB)
        os.close(folder)
        saved.append(key)

    monkeypatch.setattr(IndexDataCacheFile, "save", save)
    fresh_kernel()(0.0)
    assert saved


def test_compiled_kernels_load_without_the_compilers_libraries():
    script = (
        "import sys; from whytree.core.learn.training import warm_up; warm_up();"
        "print('numba.np.arraymath' in sys.modules)"
    )
    warm_up()
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
