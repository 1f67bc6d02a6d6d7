"""PRIF's procedures become calls of our own runtime, or loads of its variables."""

PASSES = {"lower-prif": "convert:LowerPrif"}
TRIGGERS = ("prif.",)
