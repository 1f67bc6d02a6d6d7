"""The windows of images, and the runtime's variables that compiled code reads."""

from __future__ import annotations

from xdsl.dialects.builtin import IntegerType, Signedness, i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import coarray, prog
from loopwright.lowering.io.runtime_call import RuntimeCall

_UNSIGNED = IntegerType(64, Signedness.UNSIGNED)


def runtime(builder: prog.Builder, function: str) -> RuntimeCall:
    return RuntimeCall(builder, f"images_{function}")


def asked(call: RuntimeCall) -> SSAValue:
    return call.build(i64, "pure").results[0]


def _distance(call: RuntimeCall) -> SSAValue:
    """A number of bytes, which depends on none of the program's variables."""
    return call.build(i64, "pure", "const").results[0]


def require_launch(procedure: prog.ProcedureOp) -> None:
    """A program starts images if it links the runtime's `state`, which this names even if no statement does."""
    builder = prog.Builder.at_start(procedure.body)
    count = builder.variable("images", i64, None, prog.Storage.GLOBAL, ["volatile"], symbol="lw_images_state_count")
    builder.temporary("launched", lambda: builder.load(count))


class Images:
    def __init__(self) -> None:
        self._declared: dict[tuple[Operation | None, str], SSAValue] = {}

    def state(self, user: Operation, name: str, content: Attribute = i64) -> SSAValue:
        procedure = prog.procedure_of(user)
        assert procedure is not None
        if (procedure, name) not in self._declared:
            bounds = (lambda: [1, coarray.LISTED_WINDOWS]) if prog.rank_of(content) else None
            self._declared[procedure, name] = prog.Builder.at_start(procedure.body).variable(
                name, content, bounds, prog.Storage.GLOBAL, symbol=f"lw_images_state_{name}"
            )
        return self._declared[procedure, name]

    def window(self, builder: prog.Builder, op: coarray.WindowOp) -> SSAValue:
        """The distance in bytes from this image's coarrays to the other's."""
        named = op.named
        image = named["image"]
        if "team_number" in named:
            return asked(runtime(builder, "teams_sibling_offset").number(named["team_number"]).number(image).where())

        def in_team() -> SSAValue:
            return _distance(runtime(builder, "teams_offset").number(named.get("team", 0)).number(image).where())

        if "team" in named:
            return in_team()
        is_unlisted = _is_outside(builder, image, builder.constant(1), builder.load(self.state(op, "listed")))
        choice = builder.add(prog.ConditionalOp(is_unlisted, i64))
        choice.add_flags("unlikely")
        offsets = self.state(op, "offsets", prog.array([coarray.LISTED_WINDOWS], i64))
        builder.fill(choice.then, lambda: [in_team()])
        builder.fill(choice.otherwise, lambda: [builder.load(builder.element(offsets, image))])
        return choice.result

    def displacement(self, builder: prog.Builder, target: prog.DerefOp, window: SSAValue) -> SSAValue:
        """What must be added to the address that another image's pointer holds. On the heap, that is nothing."""
        address = builder.inquire(prog.Inquiry.ADDRESS, target.place)
        start, size = (builder.load(self.state(target, name)) for name in ("arena_start", "arena_size"))
        choice = builder.add(prog.ConditionalOp(_is_outside(builder, builder.convert(address, i64), start, size), i64))
        call = runtime(builder, "state_displacement")
        builder.fill(choice.then, lambda: [_distance(call.number(window).add(address, prog.Passing.VALUE).where())])
        builder.fill(choice.otherwise, lambda: [0])
        return choice.result


def _is_outside(builder: prog.Builder, number: SSAValue, start: SSAValue, size: SSAValue) -> SSAValue:
    position = builder.convert(builder.apply("sub", number, start), _UNSIGNED)
    return builder.apply("ge", position, builder.convert(size, _UNSIGNED))
