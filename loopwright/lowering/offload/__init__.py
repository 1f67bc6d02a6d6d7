"""For source output: parallel loops to the grids of OpenACC or OpenMP offload, with data regions around them."""

PASSES = {
    "offload-loops": "loops:OffloadLoopsPass",
}
TARGET = "gpu"
