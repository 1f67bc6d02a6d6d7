"""Procedures to functions: their parameters, their way out, and `main`."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Attribute

from loopwright.dialects import prog
from loopwright.lowering.standard.abi import Convention, Route, Transfer
from loopwright.lowering.standard.calls import has_hidden_length, memory_notes, pack, unpack
from loopwright.lowering.standard.code import Code
from loopwright.lowering.standard.control import is_within, run_statements
from loopwright.lowering.standard.creation import UNIT, Properties, number
from loopwright.lowering.standard.forms import POINTER, form_of
from loopwright.lowering.standard.frames import Frame, close_frame, enter_hosts, open_frame
from loopwright.lowering.standard.leaving import return_path
from loopwright.lowering.standard.linking import call_symbol
from loopwright.lowering.standard.place import Place
from loopwright.lowering.standard.state import Lowering
from loopwright.lowering.standard.survey import Facts, is_exposed
from loopwright.lowering.standard.unit import Signature, Unit


@dataclass
class Plan:
    """Which parameters carry each argument, and how. It mirrors `calls.Call`."""

    signature: Signature = field(default_factory=Signature)
    positions: dict[prog.VariableOp, list[int]] = field(default_factory=dict)
    transfers: dict[prog.VariableOp, Transfer] = field(default_factory=dict)
    returned: Transfer | None = None

    def add(self, kind: Attribute, argument: prog.VariableOp | None, notes: Properties | None = None) -> None:
        position = len(self.signature.parameters)
        self.signature.parameters.append(kind)
        if argument:
            self.positions.setdefault(argument, []).append(position)
        if notes:
            self.signature.notes[position] = notes


def _address_notes(argument: prog.VariableOp, by_descriptor: bool) -> Properties:
    content = argument.content
    notes: dict[str, Attribute] = {}
    is_reached = is_exposed(argument) or argument.has("among_threads") or isinstance(content, prog.PointerType)
    if by_descriptor or not is_reached:
        notes["llvm.noalias"] = UNIT
    is_number = form_of(content).bits > 0 and not by_descriptor
    if is_number and not argument.has("optional") and not argument.has("may_overlap"):
        notes["llvm.dereferenceable"] = number(form_of(content).size or 1)
        notes["llvm.align"] = number(form_of(content).alignment)
    return notes


def plan_of(unit: Unit, facts: Facts) -> Plan:
    procedure, plan = facts.procedure, Plan()
    convention = Convention(unit.settings.triple, unit.survey.records)
    if result := procedure.result_variable:
        plan.returned = convention.result(result.content)
        if plan.returned.route is Route.COPY:
            plan.add(POINTER, None, memory_notes(plan.returned, "llvm.sret"))
        else:
            plan.signature.result = plan.returned.machine[0]
    with_length, with_frame = [], []
    for argument in procedure.arguments:
        content, passing = argument.content, argument.passing.data if argument.passing else None
        if passing != prog.Passing.VALUE:
            convention.address()
            is_described = passing == prog.Passing.DESCRIPTOR and not isinstance(content, prog.BoxType)
            plan.add(POINTER, argument, _address_notes(argument, is_described))
            if argument.has("result") and isinstance(content, prog.CharacterType):
                convention.address()
                plan.add(i64, argument)
            elif passing == prog.Passing.REFERENCE and has_hidden_length(content, procedure.has("bind_c")):
                with_length.append(argument)
        elif isinstance(content, prog.ProcedureType):
            convention.address()
            plan.add(POINTER, argument)
            with_frame.append(argument)
        else:
            transfer = plan.transfers[argument] = convention.argument(content)
            for kind in transfer.machine:
                plan.add(
                    kind, argument, memory_notes(transfer, "llvm.byval") if transfer.route is Route.STACK else None
                )
    for argument in with_length:
        plan.add(i64, argument)
    for argument in with_frame:
        plan.add(POINTER, argument)
    if facts.host:
        plan.add(POINTER, None)
    return plan


def _return(state: Lowering, plan: Plan) -> None:
    code, result = state.code, state.facts.procedure.result_variable
    code.jump(return_path(state))
    code.begin(state.returning)
    code.forget(0)
    if result is None or plan.returned is None:
        code.emit("llvm.return")
        return
    parts = state.read(state.places[result.place], at_once=True)
    if plan.returned.route is Route.COPY:
        state.write(parts, Place(code.entry.args[0], result.content, 0))
        code.emit("llvm.return")
    else:
        code.emit("llvm.return", pack(state, parts, result.content, plan.returned))


def _linkage(unit: Unit, facts: Facts) -> str:
    procedure = facts.procedure
    if procedure.has("merged"):
        return "linkonce_odr"
    is_unseen = unit.settings.whole_program and not procedure.has("bind_c") and not procedure.has("exported")
    return "internal" if is_unseen or facts.host or procedure.has("private") or procedure.has("program") else "external"


def lower_procedure(unit: Unit, facts: Facts, plan: Plan, frames: dict[Facts, Frame]) -> None:
    procedure = facts.procedure
    code = Code(plan.signature.parameters, procedure.location)
    if facts.stays_whole and not facts.is_in_cycle:
        # LLVM may move a load into the caller, where it must mean nothing: hence a tree for each, and no recursion.
        code.own_tree = unit.fresh("call")
    if is_within(procedure, "disjoint"):
        code.disjoint = unit.fresh("tested")
    state, parameters = Lowering(unit, facts, code), code.entry.args
    for argument, positions in plan.positions.items():
        parts = tuple(parameters[position] for position in positions)
        transfer = plan.transfers.get(argument)
        state.incoming[argument] = unpack(state, parts, argument.content, transfer) if transfer else parts
    if facts.host:
        enter_hosts(state, parameters[-1], frames)
    if facts.guests:
        frames[facts] = open_frame(state)
    run_statements(state, procedure.body)
    _return(state, plan)
    if facts.guests:
        close_frame(state, frames[facts])
    traits = ["noinline"] if facts.stays_whole else ["alwaysinline"] if procedure.has("inline") else []
    traits += ["optsize", "minsize"] * procedure.has("compact")
    unit.function(symbol_of(procedure), procedure.location, code.finish(), _linkage(unit, facts), traits)
    if procedure.has("program"):
        _add_main(unit, procedure)


def symbol_of(procedure: prog.ProcedureOp) -> str:
    symbol = procedure.symbol.data
    return "main.program" if symbol == "main" and procedure.has("program") else symbol


def _add_main(unit: Unit, program: prog.ProcedureOp) -> None:
    signature = unit.signatures["main"] = Signature([i32, POINTER], i32)
    code = Code(signature.parameters, program.location)
    call_symbol(unit, code, "lw_control_start", *code.entry.args)
    call_symbol(unit, code, symbol_of(program))
    code.emit("llvm.return", call_symbol(unit, code, "lw_control_finish"))
    unit.function("main", program.location, code.finish())
