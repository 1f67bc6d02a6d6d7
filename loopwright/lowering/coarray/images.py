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


def distance(call: RuntimeCall) -> SSAValue:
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
            return distance(runtime(builder, "teams_offset").number(named.get("team", 0)).number(image).where())

        if "team" in named:
            return in_team()
        listed = builder.load(self.state(op, "listed"))
        position = builder.convert(builder.apply("sub", image, 1), _UNSIGNED)
        choice = builder.add(prog.ConditionalOp(builder.apply("lt", position, builder.convert(listed, _UNSIGNED)), i64))
        offsets = self.state(op, "offsets", prog.array([coarray.LISTED_WINDOWS], i64))
        builder.fill(choice.then, lambda: [builder.load(builder.element(offsets, image))])
        builder.fill(choice.otherwise, lambda: [in_team()])
        return choice.result
