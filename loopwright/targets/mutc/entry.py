"""The muTC target: the procedures in C, then a thread function and a create for each family."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import prog, svp
from loopwright.dialects.withloop import terms
from loopwright.targets.cxx.procedures import whole_file

_SCALARS: dict[Attribute, str] = {
    terms.TYPES[kind]: spelling
    for kind, spelling in {
        **{kind: kind for kind in ("short", "int", "long", "float", "double")},
        **{f"u{kind}": f"unsigned {kind}" for kind in ("short", "int", "long")},
        **{"bool": "_Bool", "char": "signed char", "ubyte": "unsigned char"},
    }.items()
}
_GREATEST = {"int": "__INT_MAX__", "long": "__LONG_MAX__", "float": "__builtin_inff()", "double": "__builtin_inf()"}


class _Channel(NamedTuple):
    name: str
    type: str
    is_shared: bool
    combiner: str

    @classmethod
    def of(cls, value: SSAValue, position: int, combiner: str) -> _Channel:
        content = prog.content_of(value)
        is_shared = isinstance(value.type, prog.RefType) and content in _SCALARS
        return cls(
            f"{'total' if is_shared else 'given'}_{position}", _SCALARS.get(content, "void *"), is_shared, combiner
        )

    @property
    def first(self) -> str:
        """What the thread's own variable starts as."""
        if self.combiner in ("min", "max") and self.type in _GREATEST:
            return _GREATEST[self.type] if self.combiner == "min" else f"-{_GREATEST[self.type]} - 1"
        return {"add": "0", "mul": "1"}.get(self.combiner, f"sl_getp({self.name})")

    @property
    def last(self) -> str:
        """What the thread hands on."""
        own, received = self.name, f"sl_getp({self.name})"
        if self.combiner in ("min", "max"):
            return f"{own} {'<' if self.combiner == 'min' else '>'} {received} ? {own} : {received}"
        return {"add": f"{received} + {own}", "mul": f"{received} * {own}"}.get(self.combiner, own)

    def macro(self, role: str, *more: str) -> str:
        prefix = ("sh" if self.is_shared else "gl") + "f" * (self.type in ("float", "double"))
        return f"sl_{prefix}{role}({', '.join([self.type, self.name, *more])})"


def emit(module: ModuleOp) -> bytes:
    module, families = module.clone(), list[str]()
    for op in prog.walk(module):
        if isinstance(op, svp.CreateOp):
            combiners = op.words_of("combiners") or ["none"] * len(op.channels)
            channels = [_Channel.of(value, position, combiners[position]) for position, value in enumerate(op.channels)]
            families += ["", *([] if op.has("sequential") else _thread(op, channels)), *_create(op, channels)]
            prog.Builder.before(op).call(f"{op.thread.data}_family", *op.operands)
        if isinstance(op, svp.CreateOp | svp.SyncOp):
            prog.erase(op)
    return whole_file(module) + "".join(f"{line}\n" for line in families).encode()


def _thread(op: svp.CreateOp, channels: list[_Channel]) -> Iterator[str]:
    shared = [each for each in channels if each.is_shared]
    arguments = [f"&{each.name}" if each.is_shared else f"sl_getp({each.name})" for each in channels]
    yield f"sl_def({', '.join([f'{op.thread.data}_thread', 'void', *(each.macro('parm') for each in channels)])})"
    yield from ("{", "    sl_index(i);")
    yield from (f"    {each.type} {each.name} = {each.first};" for each in shared)
    yield f"    {op.thread.data}({', '.join(['i', *arguments])});"
    yield from (f"    sl_setp({each.name}, {each.last});" for each in shared)
    yield from ("}", "sl_enddef", "")


def _create(op: svp.CreateOp, channels: list[_Channel]) -> Iterator[str]:
    parameters = [f"{'void *' if each.is_shared else each.type} {each.name}".replace("* ", "*") for each in channels]
    yield f"void {op.thread.data}_family({', '.join(['int start', 'int limit', 'int step', *parameters])})"
    yield "{"
    if op.has("sequential"):
        yield "    for (long i = start; i < limit; i += step)"
        yield f"        {op.thread.data}({', '.join(['i', *(each.name for each in channels)])});"
    else:
        places = {each: f"*({each.type} *){each.name}" for each in channels if each.is_shared}
        arguments = [f"{op.thread.data}_thread", *(each.macro("arg", places.get(each, each.name)) for each in channels)]
        yield f"    sl_create(, , start, limit, step, {op.block.data if op.block else 0}, , {', '.join(arguments)});"
        yield "    sl_sync();"
        yield from (f"    {place} = sl_geta({each.name});" for each, place in places.items())
    yield "}"
