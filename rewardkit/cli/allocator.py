"""Making glibc's allocator reuse memory, for commands that run models on a CPU."""

import ctypes
import os
from contextlib import suppress

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # from malloc.h
_ROOMY = 20 * 2**30


def keep_freed_memory() -> None:
    """By default every large tensor is mapped and unmapped, and page faults can take a third of a step.

    It lasts for the whole process, so only a command may ask for it, and never the library.
    The heap then grows to about half as much again, which a small machine cannot spare.
    """
    with suppress(AttributeError, OSError, TypeError, ValueError):  # not glibc
        if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < _ROOMY:
            return
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_MAX, 0)
        mallopt(_TRIM_THRESHOLD, 2**31 - 1)
