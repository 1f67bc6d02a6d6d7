"""A compiler that embeds ours, and finds its process as it left it."""

import contextvars
import dataclasses
import gc
import sys
import threading

import islpy
from xdsl import ir, irdl, parser, printer
from xdsl.dialects import builtin
from xdsl.passes import ModulePass
from xdsl.utils import mlir_lexer

MODULES = (ir.core, irdl.operations, builtin, parser.core, printer, mlir_lexer)
CLASSES = [each for module in MODULES for each in vars(module).values() if isinstance(each, type)]
OWN = contextvars.ContextVar("own")


def state():
    isl = islpy.DEFAULT_CONTEXT
    return (
        [
            (type(each), {key: value for key, value in vars(each).items() if key != "__annotations__"})
            for each in CLASSES
        ],
        (sys.getrecursionlimit(), gc.get_threshold(), threading.stack_size(), "exec" in vars(dataclasses)),
        (isl.get_ast_build_group_coscheduled(), isl.get_max_operations()),
    )


class Probe(ModulePass):
    name = "probe"

    def apply(self, ctx, op):
        print(OWN.get())


before = state()
from loopwright import embedding  # noqa: E402

text = (
    "subroutine s(a)\nreal a(9, 9)\n!$omp tile sizes(2, 2)\ndo i = 1, 9\ndo j = 1, 9\na(i, j) = i\nenddo\nenddo\nend\n"
)
module = embedding.parse("s.mlir", embedding.emit(embedding.parse("s.f90", text)))
OWN.set("the caller's context")
embedding.transform(module, Probe())
assert embedding.object_code(module).startswith(b"\x7fELF")
assert state() == before
