"""The IR as text, and the checks that hold between passes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from io import StringIO

from xdsl.dialects.builtin import FileLineColLoc, ModuleOp
from xdsl.ir import Dialect, Operation
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError, VerifyException

from loopwright.dialects import prog
from loopwright.driver.ir_parser import IRParser
from loopwright.driver.registry import new_context
from loopwright.support.diagnostics import Refusal
from loopwright.support.source import SourceFile

_ESCAPED = re.compile(rb'[^ -~]|["\\]')


class _Printer(Printer):
    def print_op(self, op: Operation) -> None:
        """xDSL's own form of a declaration leaves out how its arguments are passed."""
        is_generic = self.print_generic_format
        self.print_generic_format |= (
            op.name == "llvm.func" and "arg_attrs" in op.properties and not op.regions[0].blocks
        )
        super().print_op(op)
        self.print_generic_format = is_generic

    def print_bytes_literal(self, bytestring: bytes) -> None:
        """xDSL prints byte by byte, which is most of the time where ops have locations."""
        escaped = _ESCAPED.sub(lambda found: rb"\\" if found[0] == b"\\" else rb"\%02X" % ord(found[0]), bytestring)
        self.print_string(f'"{escaped.decode()}"')


def parse_ir(file: SourceFile, dialects: Iterable[Dialect] = ()) -> ModuleOp:
    context = new_context()
    for dialect in dialects:
        context.load_dialect(dialect)
    parser = IRParser(context, file)
    try:
        module = parser.parse_file()
        module.verify()
    except ParseError as error:
        raise Refusal("bad-ir", file.position(error.span.start), error.msg) from None
    except ValueError as error:  # xDSL's own checks of names and counts.
        raise Refusal("bad-ir", file.position(parser.pos), f"malformed IR: {error.args[0]}") from None
    except VerifyException as error:
        raise Refusal("bad-ir", file.position(0), str(error).partition("\n")[0]) from None
    return module


def print_ir(module: ModuleOp, locations: bool = False, generic: bool = False) -> str:
    text = StringIO()
    _Printer(text, print_generic_format=generic, print_debuginfo=locations).print_op(module)
    return text.getvalue() + "\n"


def check_ir(module: ModuleOp) -> None:
    """Raises if a frontend or pass left invalid IR, or an op without a location. Either is a bug in Loopwright."""
    module.verify()
    for op in prog.walk(module):
        if not isinstance(op.location, FileLineColLoc):
            raise VerifyException(f"{op.name} has no source location")
