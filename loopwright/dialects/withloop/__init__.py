"""SaC's arrays and WITH-loops, among `prog` statements."""

from loopwright.dialects.base import dialect_of
from loopwright.dialects.withloop.entries import ENTRY as ENTRY
from loopwright.dialects.withloop.entries import Entry as Entry
from loopwright.dialects.withloop.ops import *

DIALECT = dialect_of("withloop", globals())
