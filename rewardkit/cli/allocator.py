"""Making glibc's allocator reuse memory, for commands that run models on a CPU."""

import ctypes
from contextlib import suppress

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # from malloc.h


def keep_freed_memory() -> None:
    """By default every large tensor is mapped and unmapped, and page faults can take a third of a step.

    It lasts for the whole process, so only a command may ask for it, and never the library.
    """
    with suppress(AttributeError, OSError, TypeError):  # not glibc
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_MAX, 0)
        mallopt(_TRIM_THRESHOLD, 2**31 - 1)
