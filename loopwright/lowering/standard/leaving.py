"""Ways out of a procedure: returning, failing, and passing on a callee's failure."""

from __future__ import annotations

import os
from collections.abc import Sequence

from xdsl.dialects.builtin import FileLineColLoc, i32
from xdsl.ir import Block, SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.code import Index
from loopwright.lowering.standard.linking import call_runtime
from loopwright.lowering.standard.state import Lowering
from loopwright.lowering.standard.survey import STATUS


def return_path(state: Lowering) -> Block:
    """The block that runs every cleanup now due, and returns. All who leave from here share it."""
    code, path = state.code, state.returning
    done = next((index + 1 for index in reversed(range(len(state.cleanups))) if state.cleanups[index].on_return), 0)
    for index in range(max(done - 1, 0), len(state.cleanups)):
        cleanup = state.cleanups[index]
        if cleanup.on_return is None:
            interrupted = code.block, code.known, code.location, state.is_returning
            cleanup.on_return = Block()
            code.known, state.is_returning = {}, True
            code.begin(cleanup.on_return)
            state.run_cleanup(index)
            code.jump(path)
            code.block, code.known, code.location, state.is_returning = interrupted
        path = cleanup.on_return
    return path


def leave(state: Lowering) -> None:
    state.code.jump(return_path(state))
    state.code.begin(Block())


def leave_on_failure(state: Lowering) -> None:
    """Tests the status. On the way out it is not tested again, so that all memory is released."""
    if state.is_returning:
        return
    code, following = state.code, Block()
    status = code.load(code.address_of(state.unit.want(STATUS, code.location, thread_local=True)), i32, 4)
    code.fork(code.compare("ne", status, code.constant(0, i32)), return_path(state), following, unlikely=True)
    code.begin(following)


def report(state: Lowering, message: str, values: Sequence[Index] = ()) -> None:
    code, at = state.code, state.code.location
    where = f"{prog.plain_text(at.filename.data)}:{at.line.data}" if isinstance(at, FileLineColLoc) else "?"
    listed = code.slot(prog.WORD * len(values)) if values else code.null
    for index, value in enumerate(values):
        code.store(code.word(value), code.offset(listed, prog.WORD * index))
    texts = [state.constant_bytes(os.fsencode(text) + b"\0") for text in (where, message)]
    call_runtime(state, "lw_control_fail", *texts, listed)


def fail_if(state: Lowering, condition: SSAValue, message: str, values: Sequence[Index] = ()) -> None:
    if not state.survey.failure_returns:
        state.code.choose(condition, lambda: report(state, message, values), unlikely=True)
        return
    code, failing, following = state.code, Block(), Block()
    code.fork(condition, failing, following, unlikely=True)
    code.begin(failing)
    with code.scope():
        report(state, message, values)
    code.jump(return_path(state))
    code.begin(following)
