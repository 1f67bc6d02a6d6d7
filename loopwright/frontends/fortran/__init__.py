"""Fortran: `syntax` reads the text, and `semantics` checks it and lifts it to `prog`."""
