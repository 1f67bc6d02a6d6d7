"""The syntax tree. Names and keywords are in lower case; a `spelling` is a name as it was written."""

from loopwright.frontends.fortran.syntax.nodes.base import *  # noqa: F403
from loopwright.frontends.fortran.syntax.nodes.constructs import *  # noqa: F403
from loopwright.frontends.fortran.syntax.nodes.declarations import *  # noqa: F403
from loopwright.frontends.fortran.syntax.nodes.expressions import *  # noqa: F403
from loopwright.frontends.fortran.syntax.nodes.statements import *  # noqa: F403
from loopwright.frontends.fortran.syntax.nodes.units import *  # noqa: F403
