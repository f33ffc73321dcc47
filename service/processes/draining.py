"""Whether the server has been told to stop. Web processes are forked, and so share this one byte."""

import mmap

_flag = mmap.mmap(-1, 1)


def begin_draining() -> None:
    _flag[0] = 1


def is_draining() -> bool:
    return _flag[0] == 1
