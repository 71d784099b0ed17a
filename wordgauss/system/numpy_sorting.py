"""NumPy sorts five times faster without AVX-512 on AMD's Zen 4, and `prepare` mostly sorts."""

import os
import re
from contextlib import suppress

_SWITCH = "NPY_DISABLE_CPU_FEATURES"


def fast_sorting() -> dict[str, str]:
    """Environment variables for a process of our own that has yet to import NumPy."""
    with suppress(OSError), open("/proc/cpuinfo") as file:
        is_zen_4 = re.search(r"(?s)AuthenticAMD\s+cpu family\s*: 25\b.*avx512f", file.read(4096))
        is_chosen = _SWITCH in os.environ or "NPY_ENABLE_CPU_FEATURES" in os.environ
        if is_zen_4 and not is_chosen:
            from importlib.metadata import distribution

            numpy = distribution("numpy")
            # A NumPy built for this very CPU would refuse to start; older ones have other names.
            is_generic = "manylinux" in (numpy.read_text("WHEEL") or "")
            if is_generic and tuple(map(int, numpy.version.split(".")[:2])) >= (2, 4):
                return {_SWITCH: "X86_V4 AVX512_ICL AVX512_SPR"}
    return {}
