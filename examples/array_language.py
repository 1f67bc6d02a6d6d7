"""A little array language on Loopwright: formulas in index notation become tiled, threaded functions of NumPy arrays.

`i, j: a[i, k] * b[k, j]` gives the result's indices, then its element. Any other index is summed over.
"""

import ast
from contextlib import contextmanager
from dataclasses import replace

import numpy
from xdsl.dialects.builtin import f64, i32
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def
from xdsl.passes import ModulePass

from loopwright import embedding
from loopwright.dialects import prog, withloop
from loopwright.embedding import Position, Refusal

OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}


@irdl_op_definition
class SquareOp(IRDLOperation):
    """An op of the language's own dialect."""

    name = "formula.square"
    argument = operand_def(f64)
    result = result_def(f64)


class LowerSquares(ModulePass):
    """square(x)  ->  x * x"""

    name = "lower-squares"

    def apply(self, ctx, op):
        for each in prog.walk(op):
            if isinstance(each, SquareOp):
                prog.replace_op(each, prog.Builder.before(each).apply("mul", each.argument, each.argument))


def lift(formula):
    """The IR of `evaluate`, which takes the arrays in alphabetical order."""
    heading, _, body = formula.partition(":")
    tree = ast.parse(f"({' ' * len(heading)}{body})", mode="eval").body
    uses = [(each.value.id, indices_of(each)) for each in ast.walk(tree) if isinstance(each, ast.Subscript)]
    module, build = embedding.new_module("<formula>", replace(embedding.host_settings(), explain=True))
    entry = withloop.Entry(build, "evaluate")
    inputs = {name: entry.array(name, len(indices), f64) for name, indices in sorted(uses)}
    extents, counters = {}, {}

    @contextmanager
    def with_loop(operation, arrays, indices):
        def ranges():
            return [bound for each in indices for bound in (0, build.load(extents[each]), 1, 1)]

        op = build.add(withloop.WithOp(operation, arrays))
        if arrays:
            build.fill(op.shape, lambda: [build.load(extents[each]) for each in indices])
        with build.inside(op.body):
            counters.update({each: build.variable(each, i32) for each in indices})
            generator = build.add(withloop.GeneratorOp([counters[each] for each in indices], ["reassociate"]))
            build.fill(generator.bounds, ranges, i32)
            with build.inside(generator.body):
                yield

    def value(node):
        match node:
            case ast.Constant(int(number) | float(number)):
                return build.constant(number, f64)
            case ast.Subscript(ast.Name(name)):
                position = [build.load(counters[each]) for each in indices_of(node)]
                return build.value(withloop.SelectOp(inputs[name].place, position, f64))
            case ast.BinOp(left, ast.Pow(), ast.Constant(2)):
                return build.value(SquareOp(operands=[value(left)], result_types=[f64]))
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return build.apply(OPERATORS[type(operator)], value(left), value(right))
        raise Refusal("formula", Position("<formula>", 1, node.col_offset + 1, formula), "cannot compute this")

    def require_equal(index, one, other):
        with build.if_(lambda: build.apply("ne", build.load(one), build.load(other))), build.statement():
            build.add(prog.FailOp(f"the arrays disagree on the extent of {index}"))

    with build.inside(entry.procedure.body):
        for name, indices in uses:
            for index, extent in zip(indices, inputs[name].extents, strict=True):
                require_equal(index, extents.setdefault(index, extent), extent)
        free = heading.replace(",", " ").split()
        result = entry.result(withloop.array_type([None] * len(free), f64))
        with with_loop("genarray", [result], free):
            total = build.temporary("total", lambda: build.constant(0, f64))
            with with_loop("fold", [], sorted(extents.keys() - free)):
                build.set(total, lambda: build.apply("add", build.load(total), value(tree)))
            with build.statement():
                build.add(withloop.PutOp(build.load(total), result, [build.load(counters[each]) for each in free]))
    embedding.transform(module, LowerSquares())
    return module


def indices_of(selection):
    return [each.id for each in ast.walk(selection.slice) if isinstance(each, ast.Name)]


if __name__ == "__main__":
    distances = lift("i, j: (points[i, k] - sites[k, j]) ** 2")
    print(*embedding.transform(distances.clone(), "to-scheduled"), sep="\n")
    points, sites = numpy.random.default_rng(1).random((2, 300, 300))
    squares = embedding.load_module(distances).evaluate(points, sites)
    print("agrees with NumPy:", numpy.allclose(squares, ((points[:, :, None] - sites) ** 2).sum(axis=1)))
