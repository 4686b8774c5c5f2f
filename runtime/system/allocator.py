"""Settings for the allocator and the garbage collector that suit a process that runs for months."""

import ctypes
import gc
import platform

# The parameters of glibc's `mallopt`.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_LARGE = 512 * 1024  # bytes; above asyncio's buffer for each read, and below most photos


def tune_allocator() -> None:
    """Call it once the imports are done."""
    # Imported objects live for good, and a turn makes thousands of short-lived ones.
    gc.freeze()
    gc.set_threshold(20_000)
    if platform.libc_ver()[0] == "glibc":
        # Left alone, glibc moves large blocks to its heaps once one is freed, and those
        # hardly shrink: the memory of a photo would stay with the process.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, _LARGE)
        mallopt(_TRIM_THRESHOLD, 2 * _LARGE)
        mallopt(_ARENA_MAX, 1)
