"""A little array language on Loopwright: formulas such as `a ** 2 + b` become vectorised, threaded functions."""

import ast
from dataclasses import dataclass, replace

import numpy
from xdsl.dialects.builtin import f64, i64
from xdsl.passes import ModulePass

from loopwright import Refusal, embedding
from loopwright.dialects import prog
from loopwright.support.diagnostics import Position

OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}


def lift(formula, inputs):
    """The IR of `evaluate(n, result, *inputs)`."""
    module, build = embedding.new_module("<formula>", replace(embedding.host_settings(), explain=True))
    procedure = build.add(prog.ProcedureOp("evaluate", "evaluate"))

    def argument(name, content, bounds, intent, passing):
        position = len(procedure.arguments)
        return build.variable(
            name, content, bounds, prog.Storage.ARGUMENT, [intent], position=position, passing=passing
        )

    def array(name, intent):
        return argument(name, prog.array([None], f64), lambda: [1, build.load(length)], intent, "reference")

    def value(node):
        match node:
            case ast.Constant(int(number) | float(number)):
                return build.constant(number, f64)
            case ast.Name(name) if name in arrays:
                return build.load(build.element(arrays[name], build.load(index)))
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return build.apply(OPERATORS[type(operator)], value(left), value(right))
        position = Position("<formula>", node.lineno, node.col_offset + 1, formula)
        raise Refusal("formula", position, f"cannot compute {ast.unparse(node)}")

    with build.inside(procedure.body):
        length = argument("n", i64, None, "intent_in", "value")
        result = array("result", "intent_out")
        arrays = {name: array(name, "intent_in") for name in inputs}
        index = build.variable("i", i64)
        with build.loop(index, lambda: [1, build.load(length), 1]), build.statement():
            build.store(value(ast.parse(formula, mode="eval").body), build.element(result, build.load(index)))
    return module


@dataclass(frozen=True)
class MultiplySquares(ModulePass):
    """x ** 2  ->  x * x"""

    name = "multiply-squares"

    def apply(self, ctx, op):
        for power in list(prog.walk(op)):
            if isinstance(power, prog.ApplyOp) and power.function.data == "pow":
                base, exponent = power.operands
                if isinstance(exponent.owner, prog.ConstantOp) and exponent.owner.number == 2:
                    power.result.replace_all_uses_with(prog.Builder.before(power).apply("mul", base, base))
                    prog.erase(power)


if __name__ == "__main__":
    module = lift("a ** 2 + b / 2", ["a", "b"])
    embedding.transform(module, MultiplySquares())
    for remark in embedding.transform(module.clone(), "to-native"):
        print(remark)
    a, b, result = numpy.arange(1e6), numpy.ones(10**6), numpy.empty(10**6)
    embedding.load_module(module).evaluate(len(a), result, a, b)
    print(result[:4], (result == a**2 + b / 2).all())
