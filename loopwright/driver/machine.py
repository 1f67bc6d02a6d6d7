"""Describes the processor that `-march` names, for the cost model and for LLVM."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Settings

_X86, _ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
_SSE = Settings(triple=_X86, vector_bytes=16, has_fma=False)
_AVX = Settings(triple=_X86, has_fma=False)
_AVX2 = Settings(triple=_X86)
_AVX512 = Settings(triple=_X86, vector_bytes=64, vector_registers=32, l2_bytes=1 << 20)
_NEON = Settings(triple=_ARM, vector_bytes=16, vector_registers=32, l1_bytes=64 << 10)

_FAMILIES = (
    (_SSE, "x86-64 x86-64-v2 core2 nehalem westmere"),
    (_AVX, "sandybridge ivybridge"),
    (_AVX2, "x86-64-v3 haswell broadwell skylake alderlake raptorlake meteorlake arrowlake znver1 znver2 znver3"),
    (_AVX512, "x86-64-v4 skylake-avx512 cascadelake cooperlake icelake-client icelake-server tigerlake rocketlake"),
    (_AVX512, "sapphirerapids emeraldrapids graniterapids znver4 znver5"),
    (_NEON, "armv8-a armv8.2-a armv9-a neoverse-n1 neoverse-n2 neoverse-v1 neoverse-v2 a64fx"),
)
_MACHINE_FIELDS = "triple vector_bytes vector_registers has_fma l1_bytes l2_bytes l3_bytes"


def with_machine(settings: Settings, march: str) -> Settings:
    if march == "native":
        return _with_host(settings)
    family = next((family for family, names in _FAMILIES if march in names.split()), None)
    if family is None:
        known = " ".join(names for _, names in _FAMILIES)
        raise Refusal("bad-option", None, f"unknown processor `-march={march}`", help=f"use native, or one of {known}")
    return replace(_in_family(settings, family), cpu="generic" if march.startswith("armv") else march, features="")


def host_fingerprint() -> str:
    """Differs between machines that need different code. It does without LLVM, which a cached run must not import."""
    with Path("/proc/cpuinfo").open() as processors:  # All of it takes long to read on a large machine.
        first_processor = list(takewhile(str.strip, processors))
    telling = [line for line in first_processor if line.startswith(("model", "flags", "Features", "CPU part"))]
    return "\n".join([os.uname().machine, os.confstr("CS_GNU_LIBC_VERSION") or "", *telling])


def _in_family(settings: Settings, family: Settings) -> Settings:
    return replace(settings, **{key: getattr(family, key) for key in _MACHINE_FIELDS.split()})


def _with_host(settings: Settings) -> Settings:
    from llvmlite import binding

    features = binding.get_host_cpu_features()
    by_feature = (("neon", _NEON), ("avx512vl", _AVX512), ("avx2", _AVX2), ("avx", _AVX))
    family = next((family for feature, family in by_feature if features.get(feature)), _SSE)
    caches = _host_caches()
    return replace(
        _in_family(settings, family),
        cpu=binding.get_host_cpu_name(),
        features=features.flatten(),
        l1_bytes=caches.get(1, family.l1_bytes),
        l2_bytes=caches.get(2, family.l2_bytes),
        l3_bytes=caches.get(3, family.l3_bytes),
    )


def _host_caches() -> dict[int, int]:
    sizes = {}
    for cache in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        # Some virtual machines leave these files out.
        with suppress(OSError):
            if (cache / "type").read_text().strip() != "Instruction":
                sizes[int((cache / "level").read_text())] = int((cache / "size").read_text().strip("K\n")) << 10
    return sizes
