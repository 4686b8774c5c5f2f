import platform
import subprocess
import sys

import pytest

# Prints the megabytes that stay resident once a hundred photos are gone, and their captions not.
PHOTOS = """
import resource
from pathlib import Path
from runtime.system.allocator import tune_allocator

def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

tune_allocator()
before, request = resident(), b"x" * 10_000_000
del request
sent = [(bytes([n]) * 1_000_000, bytes([n]) * 100_000) for n in range(100)]
captions = [caption for _, caption in sent]
del sent
print((resident() - before) // 1_000_000)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators need no setting")
def test_the_memory_of_large_objects_goes_back_to_the_system():
    assert int(subprocess.check_output([sys.executable, "-c", PHOTOS])) < 30
