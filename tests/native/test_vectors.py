"""Explicit vectors of any width give what NumPy gives, lane by lane."""

import ctypes
from dataclasses import replace

import numpy
import pytest
from programs import run
from xdsl.dialects.builtin import ModuleOp, f32, f64, i1, i32, i64

from loopwright.dialects import prog
from loopwright.driver.ir_text import check_ir, parse_ir, print_ir
from loopwright.driver.machine import with_machine
from loopwright.driver.pipelines import run_pipeline
from loopwright.support.settings import Settings
from loopwright.support.source import SourceFile
from loopwright.targets.llvm.entry import compile_object

WIDTHS = (3, 8, 24, 32)


def lanes(b, function, *values, kind=None, order=()):
    return b.value(prog.LanesOp(function, values, kind or values[0].type, order))


def iota(b, model, lane=i64):
    return lanes(b, "iota", kind=prog.shaped_like(model.type, lane))


def spread(b, scalar, model):
    return lanes(b, "broadcast", scalar, kind=prog.shaped_like(model.type, scalar.type))


def through_variable(b, value):
    variable = b.variable("kept", prog.array([2], value.type))
    b.store(value, b.element(variable, 2))
    return b.load(b.element(variable, 2))


def is_large(b, x):
    return b.apply("gt", x, 1.0)


def reversed_offsets(b, x):
    return b.apply("mul", b.apply("sub", x.type.element_count() - 1, iota(b, x)), 8)


def exponents(b, x):
    return b.apply("sub", b.apply("mod", iota(b, x, i32), 7), 2)


CASES = {
    "exp": (lambda b, x, _: b.apply("exp", x), numpy.exp),
    "single_log": (lambda b, x, _: b.convert(b.apply("log", b.convert(x, f32)), f64), numpy.log),
    "hypot": (lambda b, x, _: b.apply("hypot", x, 2.0), lambda x: numpy.hypot(x, 2)),
    "modulo": (lambda b, x, _: b.apply("mod", x, -0.5), lambda x: numpy.mod(x, -0.5)),
    "cube": (lambda b, x, _: b.apply("pow", x, b.constant(-3, prog.shaped_like(x.type, i32))), lambda x: x**-3),
    "powers": (lambda b, x, _: b.apply("pow", x, exponents(b, x)), lambda x: x ** (numpy.arange(len(x)) % 7 - 2)),
    "floor_quotient": (
        lambda b, x, _: b.convert(b.apply("floordiv", exponents(b, x), -3), f64),
        lambda x: (numpy.arange(len(x)) % 7 - 2) // -3,
    ),
    "stored_mask": (
        lambda b, x, _: b.apply("select", through_variable(b, is_large(b, x)), x, iota(b, x, f64)),
        lambda x: numpy.where(x > 1, x, numpy.arange(len(x))),
    ),
    "masked_load": (
        lambda b, x, at: b.value(prog.LoadLanesOp(at, x.type.element_count(), is_large(b, x))),
        lambda x: numpy.where(x > 1, x, 0),
    ),
    "gather": (
        lambda b, x, at: b.value(prog.LoadLanesOp(at, x.type.element_count(), None, reversed_offsets(b, x))),
        lambda x: x[::-1],
    ),
    "shuffle": (
        lambda b, x, _: lanes(b, "shuffle", x, x, order=order_of(x)),
        lambda x: x[5 * numpy.arange(len(x)) % len(x)],
    ),
    "sum": (lambda b, x, _: spread(b, lanes(b, "reduce_add", x, kind=f64), x), lambda x: x.sum() + 0 * x),
    "any": (
        lambda b, x, _: spread(b, b.convert(lanes(b, "reduce_or", is_large(b, x), kind=i1), f64), x),
        lambda x: (x > 1).any() + 0 * x,
    ),
    "last_to_second": (
        lambda b, x, _: lanes(b, "insert", x, lanes(b, "extract", x, last_lane(b, x), kind=f64), b.constant(1)),
        lambda x: numpy.array([x[0], x[-1], *x[2:]]),
    ),
}


def order_of(x):
    width = x.type.element_count()
    return [5 * lane % (2 * width) for lane in range(width)]


def last_lane(b, x):
    return lanes(b, "reduce_max", iota(b, x), kind=i64)


def add_procedure(module, name, width, body):
    b = prog.Builder(module.body.block, prog.location("vectors", 1, 1))
    with b.inside(b.add(prog.ProcedureOp(f"{name}{width}")).body):
        source, target = (
            b.variable(name, prog.array([width], f64), None, "argument", position=position, passing="reference")
            for position, name in enumerate(["source", "target"])
        )
        with b.statement():
            first = b.element(source, 1)
            body(b, b.value(prog.LoadLanesOp(first, width)), first, b.element(target, 1))


def module_for(settings):
    module = ModuleOp([])
    prog.store_settings(module, settings)
    for width in WIDTHS:
        for name, (build, _) in CASES.items():
            add_procedure(
                module, name, width, lambda b, x, at, to, build=build: b.add(prog.StoreLanesOp(build(b, x, at), to))
            )
        add_procedure(
            module,
            "scatter",
            width,
            lambda b, x, _, to: b.add(prog.StoreLanesOp(x, to, is_large(b, x), reversed_offsets(b, x))),
        )
        add_procedure(
            module, "masked_store", width, lambda b, x, _, to: b.add(prog.StoreLanesOp(x, to, is_large(b, x)))
        )
    run_pipeline("runtime-to-native", module)
    return module


@pytest.mark.parametrize("settings", [with_machine(Settings(), "native"), Settings(fp_model="strict", level=0)])
def test_each_lane_is_right(tmp_path, settings):
    (tmp_path / "vectors.o").write_bytes(compile_object(module_for(replace(settings, shared=True))))
    run(["cc", "-shared", "vectors.o", "-lm", "-o", "vectors.so"], tmp_path)
    library = ctypes.CDLL(tmp_path / "vectors.so")
    expectations = {name: expected for name, (_, expected) in CASES.items()}
    expectations["scatter"] = lambda x: numpy.where(x > 1, x, -1)[::-1]
    expectations["masked_store"] = lambda x: numpy.where(x > 1, x, -1)
    for width in WIDTHS:
        source = numpy.random.default_rng(width).uniform(0.1, 2, width)
        for name, expected in expectations.items():
            target = numpy.full(width + 1, -1.0)
            library[f"{name}{width}"](source.ctypes, target.ctypes)
            assert target == pytest.approx([*expected(source), -1], rel=1e-6, abs=1e-6), f"{name} of {width} lanes"


def test_the_standard_level_prints_and_parses():
    module = module_for(Settings())
    check_ir(module)
    text = print_ir(module, generic=True)
    assert print_ir(parse_ir(SourceFile("vectors.mlir", text.encode())), generic=True) == text


def test_aarch64_compiles():
    content = compile_object(module_for(Settings(triple="aarch64-unknown-linux-gnu", cpu="generic", vector_bytes=16)))
    assert content[:4] == b"\x7fELF" and content[18] == 183
