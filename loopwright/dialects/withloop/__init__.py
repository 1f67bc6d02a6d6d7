"""SaC's arrays and WITH-loops, among `prog` statements."""

from loopwright.dialects.base import dialect_of
from loopwright.dialects.withloop.ops import *

DIALECT = dialect_of("withloop", globals())
