"""The SaC frontend."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.frontends.sac.calls import Program
from loopwright.frontends.sac.evaluator import Evaluator
from loopwright.frontends.sac.exports import define_entry
from loopwright.frontends.sac.modules import Modules
from loopwright.frontends.sac.signatures import Match
from loopwright.frontends.sac.unreached import mistakes_in
from loopwright.frontends.sac.values import Value
from loopwright.frontends.sac.writer import Writer
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile


def read(file: SourceFile, settings: Settings, reading: Reading) -> ModuleOp:
    """The whole program: `main` or the entry that is asked for, and what it reaches in any module."""
    modules, module = Modules(file, reading), ModuleOp([])
    builder = prog.Builder(module.body.block, prog.location(file.path, 1, 1))
    sources = [builder.add(prog.SourceOp("sac", each)) for each in dict.fromkeys(modules.files)]
    program = Program(modules, module, settings)
    if reading.entry is None:
        _define_main(program, file)
        for function, mistake in mistakes_in(program, settings):
            at = mistake.position
            builder.location = prog.location(at.path, at.line, at.column) if at else builder.location
            builder.add(prog.RemarkOp("warning", f"{mistake.text}; '{function.at.text}' is never called"))
    else:
        define_entry(program, reading.entry)
    program.finish()
    for each in dict.fromkeys(modules.files[len(sources) :]):
        builder.add(prog.SourceOp("sac", each))
    prog.store_settings(module, settings)
    return module


def _define_main(program: Program, file: SourceFile) -> None:
    main = next((each for each in program.modules.main.functions.get("main", []) if not each.parameters), None)
    if main is None or main.returned is None or [tuple(each) for each in main.results] != [("int", ())]:
        help = "a module is compiled with each program that uses it; name only the program"
        raise Refusal("no-main", file.position(0), "there is no function 'int main()'", help=help)
    builder = prog.Builder(program.module.body.block, prog.location_at(main.at.file, main.at.offset))
    program.active.append((main, []))
    program.reached.add(main)
    writer = Writer(builder.add(prog.ProcedureOp("sac_main", flags=["program"])), main.at)
    with writer.builder.statement():
        writer.builder.add(withloop.StartOp())
    evaluator = Evaluator(program, writer, main, {})
    evaluator.make_objects()
    status = evaluator.run_function(Match())[0]
    assert isinstance(status, Value)
    with writer.builder.statement():
        writer.builder.call("lw_sac_finish", terms.emit(writer.builder, status.term))
