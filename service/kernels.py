"""Where the compiled engine is kept between runs."""

import os
from pathlib import Path

import whytree.core
from whytree.service.settings import Settings


def place_kernel_cache(settings: Settings) -> None:
    """An installed package's folder may be read-only. Call this before Numba is imported."""
    if not os.access(Path(whytree.core.__file__).parent, os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(settings.folder("kernels")))
