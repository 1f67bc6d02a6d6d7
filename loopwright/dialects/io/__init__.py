"""Fortran's input and output statements, and `stop`."""

from loopwright.dialects.base import dialect_of
from loopwright.dialects.io.codes import *
from loopwright.dialects.io.ops import *

DIALECT = dialect_of("io", globals())
