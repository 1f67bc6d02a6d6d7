"""`reduce`, as a call of a function that is written in Fortran for the types at hand."""

from __future__ import annotations

from string import Template

from xdsl.ir import Block, Region

from loopwright.frontends.fortran.intrinsics.calls import Call
from loopwright.frontends.fortran.semantics import calls, procedures, units
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import Procedure, made_name
from loopwright.frontends.fortran.semantics.typed import Argument, Expression, ProcedureDesignator
from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.parser import parse_file
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

_FUNCTION = Template("""
pure function reduced(array, operation, dim, mask, identity) result(answer)
  $given, intent(in) :: array$dimensions
  procedure(model) :: operation
  $dim, intent(in), optional :: dim
  $mask, intent(in), optional :: mask$mask_dimensions
  $given, intent(in), optional :: identity
  $held, allocatable :: answer$answer_dimensions, flat(:), row(:), totals(:)
  logical, allocatable :: chosen(:)
  integer(8) :: extents($rank), others($rank - 1), stride, length, first, last, i, k
  extents = shape(array, 8)
  flat = pack(array, .true.)
  chosen = spread(.true., 1, size(flat, 1, 8))
  if (present(mask)) chosen = $flat_mask
  stride = 1
  length = size(flat, 1, 8)
  others = 1
  if (present(dim)) then
    if (dim < 1 .or. dim > $rank) error stop "the argument 'dim' of 'reduce' is not a dimension of its array"
    stride = product(extents(:dim - 1))
    length = extents(dim)
    others = [extents(:dim - 1), extents(dim + 1:)]
  end if
  allocate (totals(product(others)))
  do k = 1, size(totals, 1, 8)
    first = 1 + mod(k - 1, stride) + (k - 1)/stride*stride*length
    last = first + (length - 1)*stride
    row = pack(flat(first:last:stride), chosen(first:last:stride))
    if (size(row) > 0) then
      totals(k) = row(1)
    else if (present(identity)) then
      totals(k) = identity
    else
      error stop "'reduce' has no elements, and no identity"
    end if
    do i = 2, size(row, 1, 8)
      totals(k) = operation(totals(k), row(i))
    end do
  end do
  answer = $answer
end function
""")


def _deferred(rank: int) -> str:
    return f"({', '.join(':' * rank)})" if rank else ""


def _text_for(call: Call, rank: int) -> str:
    array, dim, mask = call.first, call.get("dim"), call.get("mask")
    is_text, element = array.type.category is Category.CHARACTER, "type(element)" if array.type.derived else array.type
    return _FUNCTION.substitute(
        given="character(*)" if is_text else element,
        held="character(len(array))" if is_text else element,
        dim=dim.type if dim else "integer",
        mask=mask.type if mask else "logical",
        rank=array.rank,
        dimensions=_deferred(array.rank),
        mask_dimensions=_deferred(mask.rank if mask else 0),
        flat_mask="pack(mask, .true.)" if mask and mask.rank else "mask",
        answer_dimensions=_deferred(rank),
        answer="reshape(totals, others)" if rank else "totals(1)",
    )


def reduced(call: Call, rank: int) -> Expression:
    lifter, operation, element = call.lifter, call["operation"], call.first.type
    assert isinstance(operation, ProcedureDesignator)
    interface = operation.interface
    variables = [each.settle() for each in (*(interface.dummies or ()), interface.result) if each]
    fitting = [each for each in variables if each.type.same_as(element) and each.is_scalar and not each.is_box]
    if not interface.has("pure") or interface.result is None or len(fitting) != 3 or fitting != variables:
        call.refuse("operation", f"be a pure function of two scalars, which like its result are {element}")
    if element.is_polymorphic:
        lifter.not_covered(call.node, "'reduce' of a polymorphic array")
    text = SourceFile("reduce.f90", _text_for(call, rank).encode())
    unit = next(each for each in parse_file(text, Settings(), Reading()).items if isinstance(each, nodes.Subprogram))
    for each in nodes.walk(unit):
        each.start = each.end = call.node.start
    scope, model = Scope(Kind.CONSTRUCT, None, f"reduce.{next(lifter.serial)}."), Procedure(made_name("model"))
    model.interface = interface
    scope.names = {"model": model, **({"element": element.derived} if element.derived else {})}
    with lifter.within(scope), lifter.builder.inside(aside := Region(Block())):
        location, procedure = lifter.builder.location, procedures.declare(lifter, unit)
        units.lift_procedure(lifter, unit, procedure)
        lifter.builder.location = location
    lifter.define(aside.block.detach_op(aside.op))
    arguments = [Argument(name, value) for name, value in call.arguments.items() if name != "ordered"]
    return calls.result_of(
        lifter, calls.Reference(call.name, procedure.interface, arguments, procedure.symbol), call.node
    )
