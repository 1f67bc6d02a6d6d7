import os
from pathlib import Path

import lit.formats

here = Path(__file__).resolve().parent
config = globals()["config"]
config.name = "loopwright"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".f90", ".F90", ".f", ".c", ".cpp", ".py", ".sac"]
config.excludes = ["lit.cfg.py", "Inputs"]
config.test_source_root = str(here)
config.test_exec_root = str(here.parent.parent / "build" / "lit")
config.environment.update(os.environ)
