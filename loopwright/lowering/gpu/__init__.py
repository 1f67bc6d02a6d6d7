"""Parallel loops to kernels, and the copies that keep the host and the device in step."""

PASSES = {
    "gpu-outline-kernels": "outline:OutlineKernelsPass",
    "gpu-place-transfers": "transfers:PlaceTransfersPass",
    "gpu-guard-calls": "foreign:GuardCallsPass",
    "convert-offload-to-runtime": "runtime_calls:ConvertOffloadToRuntime",
    "convert-gpu-to-nvvm": "nvvm:ConvertGpuToNvvm",
}
TARGET = "gpu"
