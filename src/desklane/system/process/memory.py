"""Settings that make a process which handles frames of the screen a quarter cheaper."""

import atexit
import ctypes
import gc
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_RETAINED_BYTES, _LARGEST_FROM_HEAP = 128 * 2**20, 32 * 2**20
# The same for a program that we start.
REUSING_VARIABLES = {
    "MALLOC_TRIM_THRESHOLD_": str(_RETAINED_BYTES),
    "MALLOC_MMAP_THRESHOLD_": str(_LARGEST_FROM_HEAP),
}


def reuse_freed_memory() -> None:
    """Make this process keep freed memory, and collect cycles less often.

    By default, glibc gives each freed frame back to the kernel, and the next one faults in by
    pages.
    """
    # A tree is thousands of small objects, none of them in a cycle.
    gc.set_threshold(20_000)
    # Python's last search for cycles takes 0.2 s, to free what the kernel is about to.
    atexit.register(gc.freeze)
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_TRIM_THRESHOLD, _RETAINED_BYTES)
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_FROM_HEAP)
        mallopt(_M_ARENA_MAX, 1)
