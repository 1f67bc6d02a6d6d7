"""Names, types and checks, and the lifting of the syntax tree to `prog`. Start with `lifter.py` and `typed.py`."""
