"""What the Fortran module `prif` calls. `driver/prif_module.py` makes that module from the signatures here.

A parameter has the name of the PRIF argument that it takes. One function may serve a family of procedures: it gets null
for an argument that is absent, or that the procedure does not have.
"""
