"""What glibc's allocator must be told about a model's large buffers. Other allocators are left as they are."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def tune(options: dict[int, int]) -> None:
    if _glibc:
        for option, value in options.items():
            _glibc.mallopt(option, value)


def give_back() -> None:
    """Freed memory that lies below anything still in use otherwise stays with the process."""
    if _glibc:
        _glibc.malloc_trim(0)
