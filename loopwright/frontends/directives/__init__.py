"""The loop directives that C, C++ and Fortran share, from their text to `looptransform` ops.

`parse_loop`, `parse_section` and `parse_openmp` each give requests, whose `build` asks a `Host` to evaluate the
expressions in their clauses.
"""

from loopwright.frontends.directives.clauses import Fragment as Fragment
from loopwright.frontends.directives.loop import is_legacy_hint as is_legacy_hint
from loopwright.frontends.directives.loop import parse_loop as parse_loop
from loopwright.frontends.directives.loop import parse_section as parse_section
from loopwright.frontends.directives.openmp import is_openmp_transformation as is_openmp_transformation
from loopwright.frontends.directives.openmp import parse_openmp as parse_openmp
from loopwright.frontends.directives.requests import Host as Host
from loopwright.frontends.directives.requests import Request as Request
