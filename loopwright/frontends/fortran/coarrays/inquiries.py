"""The intrinsic functions about images, teams and cobounds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.dialects.builtin import i1, i64
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import coarray, prog
from loopwright.frontends.fortran.coarrays import access
from loopwright.frontends.fortran.intrinsics.calls import Call
from loopwright.frontends.fortran.intrinsics.signatures import function
from loopwright.frontends.fortran.semantics.datatypes import INTEGER, Category, Type
from loopwright.frontends.fortran.semantics.typed import Coarray, Computed, Expression

_Build = Callable[[], SSAValue]


def _team(call: Call) -> dict[str, SSAValue]:
    """That among the call's arguments. Without one, it is the current team."""
    named = {"team": access.team_of(call.lifter, call["team"])()} if call.get("team") else {}
    return named | ({"team_number": call.lifter.index(call["team_number"])} if call.get("team_number") else {})


def _query(call: Call, question: str, **more: SSAValue) -> SSAValue:
    return call.builder.value(coarray.QueryOp(question, _team(call) | more))


def _status(call: Call, image: SSAValue) -> SSAValue:
    window = call.builder.value(coarray.WindowOp({"image": image, **_team(call)}))
    return call.builder.value(coarray.QueryOp("image_status", {"window": window}))


def _check_team(call: Call) -> None:
    if call.get("team"):
        access.team_of(call.lifter, call["team"])


def _for_each_codimension(call: Call, kind: Type, answers: Sequence[_Build]) -> Expression:
    """An array of the answers, or the one that the argument `dim` selects."""
    builder, element = call.builder, call.lifter.ir_type(kind)

    def all_of_them() -> SSAValue:
        op = builder.add(prog.ConstructorOp(prog.array([len(answers)], element)))
        for answer in answers:
            with builder.inside(op.items), builder.statement():
                builder.add(prog.ItemOp(builder.convert(answer(), element)))
        return op.result

    def chosen() -> SSAValue:
        dim, result = call.lifter.index(call["dim"]), answers[0]()
        for number, answer in enumerate(answers[1:], 2):
            result = builder.apply("select", builder.apply("eq", dim, number), answer(), result)
        return result

    if not call.get("dim"):
        return Computed(call.node, kind, (len(answers),), all_of_them)
    dimension = call.dimension(len(answers))
    return call.computed(kind, chosen if dimension is None else answers[dimension])


def _described(call: Call) -> Coarray:
    return access.coarray_of(call.lifter, call["coarray"], f"the first argument of '{call.name}'")


def _whole_planes(call: Call, described: Coarray, count: SSAValue, dimensions: int) -> SSAValue:
    """How many times a count of images fills the first codimensions."""
    for dimension in range(dimensions):
        count = call.builder.apply("div", count, access.coextent(call.lifter, described, dimension))
    return count


@function("this_image", "coarray:*. dim?:i0 team?:d0|coarray:*. team:d0")
def _cosubscripts(call: Call) -> Expression:
    builder, described = call.builder, _described(call)
    corank = described.declared.corank

    def cosubscript(dimension: int) -> SSAValue:
        steps = _whole_planes(call, described, builder.apply("sub", _query(call, "this_image"), 1), dimension)
        if dimension < corank - 1:
            steps = builder.apply("rem", steps, access.coextent(call.lifter, described, dimension))
        return builder.apply("add", steps, access.cobound(call.lifter, described, 2 * dimension))

    return _for_each_codimension(call, INTEGER, [partial(cosubscript, each) for each in range(corank)])


@function("this_image(team)", "team?:d0")
@function("num_images", "team?:d0|team_number:i0")
@function("team_number", "team?:d0")
def _about_a_team(call: Call) -> Expression:
    _check_team(call)
    return call.computed(INTEGER, lambda: _query(call, call.name))


@function("lcobound ucobound", "coarray:*. dim?:i0 kind?:i")
@function("coshape", "coarray:*. kind?:i")
def _cobounds(call: Call) -> Expression:
    builder, lifter, described, kind = call.builder, call.lifter, _described(call), call.kind(Category.INTEGER)
    corank, known = described.declared.corank, described.declared.known_cobounds
    if call.name == "lcobound" and known and None not in known[::2] and not call.get("dim"):
        return call.constant_array(kind, (corank,), [each or 0 for each in known[::2]])

    def answer(dimension: int) -> SSAValue:
        if call.name == "lcobound":
            return access.cobound(lifter, described, 2 * dimension)
        if dimension < corank - 1:
            extent = access.coextent(lifter, described, dimension)
        else:
            last = builder.apply("sub", _query(call, "num_images"), 1)
            extent = builder.apply("add", _whole_planes(call, described, last, dimension), 1)
        if call.name == "coshape":
            return extent
        return builder.apply("add", access.cobound(lifter, described, 2 * dimension), builder.apply("sub", extent, 1))

    return _for_each_codimension(call, kind, [partial(answer, each) for each in range(corank)])


@function("image_index", "coarray:*. sub:i1 team?:d0|coarray:*. sub:i1 team_number:i0")
def _image_index(call: Call) -> Expression:
    builder, lifter, described = call.builder, call.lifter, _described(call)
    corank = described.declared.corank
    if call["sub"].shape[0] not in (None, corank):
        call.refuse("sub", f"have {corank} elements, one for each codimension")

    def build() -> SSAValue:
        array = lifter.index(call["sub"])
        picks = ({"array": array, "position": builder.constant(each)} for each in range(corank))
        cosubscripts = [builder.value(prog.IntrinsicOp("item", operands, i64)) for operands in picks]
        image = access.image_of(lifter, described, cosubscripts)
        exists = builder.apply("le", image, _query(call, "num_images"))
        for position in range(2 * corank - 1):
            comparison = "le" if position % 2 else "ge"
            holds = builder.apply(comparison, cosubscripts[position // 2], access.cobound(lifter, described, position))
            exists = builder.apply("and", exists, holds)
        return builder.apply("select", exists, image, 0)

    return call.computed(INTEGER, build)


@function("get_team", "level?:i0")
def _get_team(call: Call) -> Expression:
    builder, kind = call.builder, call.lifter.intrinsic_type("iso_fortran_env", "team_type")
    call.check_range("level", -3, -1)

    def build() -> SSAValue:
        level = call.lifter.index(call["level"]) if call.get("level") else builder.constant(-3)
        record = call.lifter.ir_type(kind)
        assert isinstance(record, prog.RecordType)
        return builder.value(prog.StructureOp(record, {"word": _query(call, "get_team", level=level)}))

    return Computed(call.node, kind, (), build)


@function("image_status", "image:i0 team?:d0")
def _image_status(call: Call) -> Expression:
    _check_team(call)
    return call.computed(INTEGER, lambda: _status(call, call.lifter.index(call["image"])))


@function("failed_images stopped_images", "team?:d0 kind?:i")
def _images_with_status(call: Call) -> Expression:
    _check_team(call)
    builder, kind = call.builder, call.kind(Category.INTEGER)
    wanted = coarray.FAILED if call.name == "failed_images" else coarray.STOPPED

    def over_images(element: Attribute, item: Callable[[SSAValue], SSAValue]) -> SSAValue:
        op = builder.add(prog.ConstructorOp(prog.array([None], element)))
        with builder.inside(op.items):
            image = builder.variable("image", i64)
            with builder.loop(image, lambda: [1, _query(call, "num_images"), 1]), builder.statement():
                builder.add(prog.ItemOp(item(builder.load(image))))
        return op.result

    def build() -> SSAValue:
        images = over_images(i64, lambda image: image)
        mask = over_images(i1, lambda image: builder.apply("eq", _status(call, image), wanted))
        return builder.value(prog.IntrinsicOp("pack", {"array": images, "mask": mask}, images.type))

    return call.computed(kind, build, (None,))
