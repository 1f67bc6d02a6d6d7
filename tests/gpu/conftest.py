import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from programs import run

DRIVER = Path(__file__).parent / "driver"


@pytest.fixture(scope="session")
def on_mock_driver(tmp_path_factory):
    """The environment in which a program's PTX is assembled by NVIDIA's ptxas, and then run by a stand-in driver."""
    folder = tmp_path_factory.mktemp("driver")
    library = folder / "libcuda.so.1"
    run(["gcc", "-O1", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", DRIVER / "libcuda.c", "-o", library], folder)
    ptxas = Path(find_spec("nvidia").submodule_search_locations[0], "cu13", "bin", "ptxas")
    exact = ["-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-builtin"]
    steps = [
        [ptxas, "--gpu-name", "sm_90", "--opt-level", "1", "--warning-as-error", "kernels.ptx", "-o", "kernels.cubin"],
        [sys.executable, DRIVER / "ptx_to_c.py", "kernels.ptx", "kernels.c"],
        ["gcc", *exact, "-shared", "-fPIC", "-I", DRIVER, "kernels.c", library, "-lm", "-o", "kernels.so"],
    ]
    command = " && ".join(shlex.join(map(str, step)) for step in steps)
    return {"LD_LIBRARY_PATH": str(folder), "MOCK_COMPILE": command, "LOOPWRIGHT_GPU": "", "LOOPWRIGHT_TRACE": "gpu"}
