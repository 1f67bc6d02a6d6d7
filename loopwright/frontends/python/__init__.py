"""The statically typed subset of Python in which the runtime is written. `docs/runtime.md` describes it."""
