"""Generated formats and values give the characters, bits and error numbers that gfortran gives."""

import math
import random
import struct
from decimal import Decimal
from pathlib import Path

import pytest
from programs import loopwright, run

SOURCE = Path(__file__).parent / "programs" / "conversions.f90"
CASES = 6000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conversions")
    run(["gfortran", SOURCE, "-o", "reference"], folder)
    loopwright("build", SOURCE, "--route", "native", "-o", "native", folder=folder)
    return folder


def some_real(rng, kind):
    largest = 37 if kind == "r4" else 307
    magnitude = rng.choice(
        [
            rng.random() * 10.0 ** rng.randint(-largest - 7, largest),
            rng.random() * 10.0 ** rng.randint(-5, 18),
            rng.random() * 10.0 ** rng.randint(-2, 4),
            rng.randint(0, 4000) / 2 ** rng.randint(0, 9),
            rng.randint(1, 999) * 10.0 ** rng.randint(-6, 12),
            (1 - rng.random() * 10.0 ** -rng.randint(1, 17)) * 10.0 ** rng.randint(-3, 9),
            rng.choice([0.0, 1.0, 0.5, 0.1, math.inf, math.nan]),
        ]
    )
    return magnitude * rng.choice([1, -1])


def bits_of(value, kind):
    return struct.pack(">f" if kind == "r4" else ">d", value).hex()


def written_reals(rng):
    kind, code = rng.choice(["r4", "r8"]), rng.choice(["f", "e", "d", "es", "en", "g"])
    places = rng.choice([rng.randint(0, 6), rng.randint(1, 17), rng.randint(1, 40)]) or int(code == "g")
    width = rng.choice([0, rng.randint(1, 12), places + rng.randint(1, 12)])
    places = places if width or code == "f" else rng.randint(1, 7)
    exponent = f"e{rng.randint(1, 4)}" if code not in "fd" and width and rng.random() < 0.3 else ""
    modes = rng.choice(["", "", "", "sp,", "dc,", f"{rng.randint(-3, 4)}p,", "ru,", "rd,", "rz,", "rn,", "rc,"])
    value = some_real(rng, kind)
    if code == "f" and modes.startswith("r") and abs(value) < 0.1:
        modes = ""  # gfortran loses digits that lie far beyond the field.
    if code == "en" and f"{abs(value):.4e}".startswith("1.0000"):
        code = "es"  # gfortran chooses the exponent by inexact arithmetic.
    return f"w{kind}", f"({modes}{code}{width}.{places}{exponent},a)", bits_of(value, kind)


def listed_output(rng):
    if (kind := rng.choice(["r4", "r8", "i4"])) == "i4":
        return "wi4", "*", f"{rng.getrandbits(rng.randint(1, 64)):x}"
    return f"w{kind}", rng.choice(["*", "(g0,a)"]), bits_of(some_real(rng, kind), kind)


def written_others(rng):
    kind, width = rng.choice(["i1", "i4", "i8", "l4", "ch"]), rng.randint(0, 24)
    edit = {
        "i": rng.choice("iiiboz") + str(width) + rng.choice(["", f".{rng.randint(0, width or 9)}"]),
        "l": f"l{width + 1}",
        "c": rng.choice(["a", f"a{width + 1}"]),
    }[kind[0]]
    edit = rng.choice([edit, edit, edit, "g0", f"g{width + 1}.2"])
    moves = ["", "", "sp,", "3x,", "t5,", "'a''b',tl2,", "tr2,", "2('-',1x),", "3habc,", ":,"]
    bits = rng.getrandbits(rng.randint(0, 63 if kind == "ch" else 64))
    return f"w{kind}", f"({rng.choice(moves)}{edit},{rng.choice(moves)}a)", f"{bits:016x}"


def real_text(rng, kind):
    value = some_real(rng, kind)
    if math.isfinite(value) and rng.random() < 0.1:
        # Halfway between two doubles.
        return f"{(Decimal(value) + Decimal(math.nextafter(value, 0))) / 2:.{rng.randint(16, 27)}e}"
    text = rng.choice([f"{value:.{rng.randint(0, 20)}e}", f"{value:.{rng.randint(1, 19)}g}", repr(value)])
    return text.replace("e", rng.choice(["e", "E", "d", "D", "q", ""]))


def integer_text(rng):
    return rng.choice(["", "+", "-"]) + str(rng.getrandbits(rng.choice([3, 7, 7, 8, 30, 63, 64])))


def formatted_input(rng):
    kind = rng.choice(["r4", "r8", "r8", "i1", "i8", "l4", "ch"])
    text = {
        "r": real_text(rng, kind),
        "i": integer_text(rng) + rng.choice(["", " "]) + integer_text(rng).lstrip("+-"),
        "l": rng.choice(["t", ".F.", "True", "x", ".t"]),
        "c": "abcde ghijklmnopqrstu",
    }[kind[0]]
    text, width = " " * rng.randint(0, 2) + text, len(text) + rng.randint(2, 4)
    edit = {
        "r": f"{rng.choice(['f', 'e', 'es', 'g', 'd'])}{width}.{rng.randint(1, 5)}",
        "i": f"2{rng.choice('iiiozb')}{rng.randint(1, width)}",
        "l": f"l{width}",
        "c": f"a,{rng.choice(['', 'tl2,', '2x,', 't1,'])}2a{rng.randint(1, 6)}",
    }[kind[0]]
    modes = rng.choice(["", "", "", "bz,", "2p,", "-1p,", "ru,", "rd,", "rz,"])
    return f"r{kind}", f"({'' if 'n' in text else modes}{edit})", text


def listed_input(rng):
    kind = rng.choice(["r4", "r8", "c4", "i1", "i8", "l4", "ch"])

    def value():
        text = {
            "r": real_text(rng, kind),
            "c": rng.choice([f"({rng.random():.3}, {rng.randint(-9, 9)})", "( 1e3 ,2 )"]),
            "i": integer_text(rng),
            "l": rng.choice(["t", ".F.", ".True.", "f"]),
        }[kind[0]]
        if kind == "ch":
            text = rng.choice(["ab", "abcdef", "'a, /'", '"it""s"', "''", "12", "a'b"])
        return rng.choice([text] * 12 + [f"2*{text}", "2*", "", "x"])

    text = "".join(value() + rng.choice([" ", ",", " , ", "\t", ", "] * 4 + [" / "]) for _ in range(rng.randint(2, 4)))
    return f"r{kind}", "*", text


def differences(folder, generate, count):
    rng = random.Random(generate.__name__)
    cases = [generate(rng) for _ in range(count)]
    given = "".join(f"{line}\n" for case in cases for line in case)
    expected, actual = (
        run([folder / name], folder, stdin=given).stdout.split("\n") for name in ("reference", "native")
    )
    assert len(expected) == len(actual) == count + 1
    return [(*case, one, other) for case, one, other in zip(cases, expected, actual, strict=False) if one != other]


@pytest.mark.parametrize("generate", [written_reals, written_others, listed_output, formatted_input, listed_input])
def test_agrees_with_gfortran(folder, generate):
    assert differences(folder, generate, CASES)[:10] == []
