"""The one imperative dialect, for Fortran and C. `docs/ir.md` describes it."""

from loopwright.dialects.base import *
from loopwright.dialects.prog.arrays import *
from loopwright.dialects.prog.builder import *
from loopwright.dialects.prog.context import *
from loopwright.dialects.prog.editing import *
from loopwright.dialects.prog.lanes import *
from loopwright.dialects.prog.layout import *
from loopwright.dialects.prog.memory import *
from loopwright.dialects.prog.opaque import *
from loopwright.dialects.prog.places import *
from loopwright.dialects.prog.quadruples import *
from loopwright.dialects.prog.records import *
from loopwright.dialects.prog.spelling import *
from loopwright.dialects.prog.statements import *
from loopwright.dialects.prog.structure import *
from loopwright.dialects.prog.summary import *
from loopwright.dialects.prog.types import *
from loopwright.dialects.prog.values import *

DIALECT = dialect_of("prog", globals())  # noqa: F405
