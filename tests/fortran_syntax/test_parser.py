"""Text to a syntax tree."""

import logging
import random
from pathlib import Path

import pytest

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.grammar import tables
from loopwright.frontends.fortran.syntax.parser import parse_file
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import with_deep_stack
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

PROGRAMS = Path(__file__).parent / "programs"


def parse(text, name="input.f90", *, output="native", openmp=False, **reading):
    file = SourceFile(str(name), text if isinstance(text, bytes) else text.encode())
    return with_deep_stack(lambda: parse_file(file, Settings(output=output, openmp=openmp), Reading(**reading)))


def all_nodes(parsed):
    return [node for item in parsed.items for node in nodes.walk(item)]


def bracketed(node):
    match node:
        case nodes.Binary(operator, left, right):
            return f"({bracketed(left)} {operator} {bracketed(right)})"
        case nodes.Unary(operator, operand):
            return f"({operator} {bracketed(operand)})"
        case nodes.Parenthesised(inner):
            return f"[{bracketed(inner)}]"
        case nodes.Name(name) | nodes.RealLiteral(name):
            return name
        case nodes.StringLiteral(value):
            return repr(value.decode())
    return str(node.value)


def values(text, name="input.F90", **options):
    parsed = parse(f"{text}\n      end\n", name, **options)
    return [bracketed(node.value) for node in all_nodes(parsed) if isinstance(node, nodes.Assignment)]


def refusal(text, name="input.f90", **options):
    with pytest.raises(Refusal) as caught:
        parse(text, name, **options)
    error = caught.value
    return f"{error.position.line}:{error.position.column}: {error.text} [{error.code}]"


def test_the_grammar_has_no_conflict(caplog):
    logger = logging.getLogger("lark")
    with caplog.at_level(logging.WARNING, logger.name):
        tables.analyse(tables.GRAMMAR.read_text(), debug=True)
    assert not [record.message for record in caplog.records if "conflict" in record.message]


def test_every_kind_of_node_is_made():
    def kinds(cls):
        own = [each for each in cls.__subclasses__() if getattr(nodes, each.__name__, None) is each]
        return {kind for each in own for kind in kinds(each)} or {cls}

    made = {type(node).__name__ for node in all_nodes(parse((PROGRAMS / "every_statement.f90").read_bytes()))}
    wanted = {kind.__name__ for kind in kinds(nodes.Node)}
    assert wanted - made == {"Directive", "OpenMP", "Preprocessor", "Unparsed"}


@pytest.mark.parametrize(
    ("written", "tree"),
    [
        ("__TIME__\n  & ! a lone mark", "'??:??:??'"),
        ("a**b**c", "(a ** (b ** c))"),
        ("-a**2*b", "(- ((a ** 2) * b))"),
        ("a - b - (c)", "((a - b) - [c])"),
        ("a*-b**-c", "(a * (- (b ** (- c))))"),
        (".u.a**2 .b. c .or. d", "(((.u. a) ** 2) .b. (c .or. d))"),
        (".not. a .eq. b .and. c .eqv. d", "(((.not. (a == b)) .and. c) .eqv. d)"),
        ("1.eq.n .or. 1.e1.lt.2.", "((1 == n) .or. (1.e1 < 2.))"),
        ("a // 'it''s' == b + z'1F'", '((a // "it\'s") == (b + 31))'),
        ("al&\n ! comment\n\n  &pha + &\n  'b&\n  & c!;' ! d", "(alpha + 'b c!;')"),
    ],
)
def test_expression(written, tree):
    assert values(f"x = {written}") == [tree]


def test_no_keyword_is_reserved():
    words = {word for text in tables.load_tables().literals if text[0].isalpha() for word in text.split()}
    words |= {"end", "while", "concurrent", "then", "only", "format", "write", "operator", "include"}
    lines = [f"{word} = 1; {word}(i) = 2; if ({word}) {word}%{word} = 3; do {word} = 1, 2; end do" for word in words]
    assert values("\n".join(lines)) == ["1", "2", "3"] * len(words)


def test_fixed_form():
    assert values("      DO 1 I = 1.5\n      REAL X = 1 0\n     &00\nC     Y = 2", "input.f") == ["1.5", "1000"]
    assert values(f"      X = 1{' ' * 61}+2", "input.f") == ["1"]
    assert values(f"      X = 1{' ' * 61}+2", "input.f", host_flags=("-ffixed-line-length-none",)) == ["(1 + 2)"]


@pytest.mark.parametrize("name", ["every_statement.f90", "free_form.f90", "fixed_form.f"])
def test_tiles_are_the_file(name):
    content = (PROGRAMS / name).read_bytes()
    tiles = sorted(
        node.tile for node in all_nodes(parse(content, name, output="source")) if isinstance(node, nodes.Item)
    )
    assert b"".join(content[start:end] for start, end in tiles) == content


def test_a_directive_maps_back_to_its_lines():
    parsed = parse("  !$OMP parallel & ! why\n  ! between\n  !$omp&  do\nend")
    (directive,) = (node for node in all_nodes(parsed) if isinstance(node, nodes.Directive))
    assert (directive.sentinel, directive.body.text.split()) == ("omp", ["parallel", "do"])
    assert str(parsed.position(directive.body.offset(directive.body.text.index("do")))) == "input.f90:3:11"


def test_preprocessor():
    text = """
#define N 4
#define TWICE(x) \\
   (2*(x))
#define PASTE(a, b) a/**/b
#define QUOTE(x) 'x'
#define SELF SELF + 1
#if defined(N) && N*2 > 7 && !defined MISSING /* a comment */
a = TWICE(N + &
   1) // PASTE(x,y) // QUOTE(z) // 'N' ! N /*
#elif 1
a = 0
#else
#error never
#endif
#undef N
#ifndef N
b = N + LEVEL + SELF + __LINE__
#endif
!$ c = 1
"""
    first = "((([(2 * [(4 + 1)])] // xy) // 'z') // 'N')"
    assert values(text, defines=("LEVEL=3",)) == [first, "((((n + 3) + self) + 1) + 18)"]
    assert values(text, defines=("LEVEL",), openmp=True)[2] == "1"
    assert "level" in values(text, defines=("LEVEL=3",), host_flags=("-ULEVEL",))[1]


def test_a_mistake_in_an_included_file_is_located_there(tmp_path):
    (tmp_path / "headers").mkdir()
    (tmp_path / "headers/outer.h").write_text("#define BAD(x) x +\n  include 'inner.inc'\ny = 2; z = BAD(y)\n")
    (tmp_path / "headers/inner.inc").write_text("x = 1\n")
    with pytest.raises(Refusal) as caught:
        parse('#include "outer.h"\nend\n', tmp_path / "main.F90", include_folders=(tmp_path / "headers",))
    assert (Path(caught.value.position.path).name, caught.value.position.line) == ("outer.h", 3)


def test_source_output_keeps_what_depends_on_the_preprocessor():
    text = """#define CHECK(x) if (.not. x) stop
#ifdef WIDE
subroutine f(a, b)
#else
subroutine f(a)
#endif
CHECK(a)
a = 1 &
#ifdef WIDE
  + b &
#endif
  + 2
a = 3
end
"""
    kinds = [type(node).__name__ for node in all_nodes(parse(text, output="source")) if isinstance(node, nodes.Item)]
    assert [kind for kind in kinds if kind != "Preprocessor"] == [
        "Subprogram",
        "Unparsed",
        "Unparsed",
        "Assignment",
        "End",
    ]


def test_a_procedure_whose_header_cannot_be_read_is_kept_whole():
    text = 'module m\ncontains\nsubroutine f(a, &\n#include "more.h"\n)\n{}\nend subroutine f\nend\n'
    (module,) = parse(text.format("a = 1"), output="source").items
    assert [type(item) for item in module.procedures] == [nodes.Unparsed]
    assert refusal(text.format("!$loop reverse"), output="source").startswith("5:1: unexpected ')'")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x = (1 +\nend", "1:9: the statement ends too early"),
        ("x = 1 + &\n  2 3\nend", "2:5: unexpected '3'"),
        ("x + 1 = 2\nend", "1:1: this is not a Fortran statement"),
        ("l = a < b < c\nend", "1:11: unexpected '<'"),
        ("x = 'abc\nend", "1:5: this string has no closing quote"),
        ("x =\u00a01\nend", "1:4: outside strings and comments, Fortran allows only printable ASCII"),
        ("caf\u00e9 = 1\nend", "1:4: outside strings and comments"),
        ("x = 1\rend\r", "1:1: the lines end with a carriage return alone"),
        ("x = 1 &\n", "1:7: the file ends before"),
        ("real x = 1\nend", "1:6: a declaration with an initial value needs '::'"),
        ("real, save, save :: x\nend", "1:13: the attribute 'save' is given twice"),
        ("real, nopass :: x\nend", "1:7: the attribute 'nopass' is not allowed"),
        ("real :: x(:3)\nend", "1:11: expected bounds"),
        ("use m, a\nend", "1:9: expected '=>', or 'only:'"),
        ("write (6, unit=6) x\nend", "1:11: 'unit=' is given twice"),
        ("allocate (x, size=3)\nend", "1:14: 'size=' is not allowed"),
        ("sync images\nend", "1:1: 'sync images' takes 1 argument"),
        ("x = z'fg'\nend", "1:5: expected digits of base 16"),
        ("100000 continue\nend", "1:1: a label is a number from 1 to 99999"),
        ("a: x = 1\nend", "1:1: only a construct can have a name"),
        ("if (a) do i = 1, 2\nend", "1:8: this statement cannot follow a one-line 'if'"),
        ("do i = 1, 2\nend if\nend", "2:1: expected 'end do'"),
        ("a: do\nend do\nend", "2:1: expected 'end do a'"),
        ("do 10 i = 1, 2\nend", "2:1: expected statement labelled 10"),
        ("subroutine a\nend subroutine b", "2:1: expected 'end subroutine a'"),
        ("module m\ncontains\n", "1:1: this has no 'end module'"),
        ("case (1)\nend", "1:1: this statement belongs directly in a 'select case'"),
        ("if (a) then\nelse\nelse\nend if\nend", "3:1: no branch can follow the final one"),
        ("x = 1\nreal y\nend", "2:1: a declaration cannot follow executable statements"),
        ("module m\nx = 1\nend", "2:1: this statement cannot stand here"),
        ("!$loop tile &\nend", "1:13: expected another '!$loop' line"),
        ("call f(3habc)\nend", "1:8: native code does not cover Hollerith constants"),
        ("real, device :: x\nend", "1:7: native code does not cover this extension"),
        ("#ifdef A\nend", "1:1: this conditional has no '#endif'"),
        ("#if 1\n#else\n#else\n#endif\nend", "3:1: this '#else' follows '#else'"),
        ("#if 1 +\n#endif\nend", "1:1: something is missing from this condition"),
        ("#define F(a) a\nx = F(1, 2)\nend", "2:1: the macro 'F' takes 1 arguments, not 2"),
        ("#if 1\n#error no way\n#endif\nend", "2:1: #error no way"),
        ("include 'nowhere.inc'\nend", "1:1: cannot find 'nowhere.inc'"),
    ],
)
def test_refusal(text, expected):
    assert refusal(text).startswith(expected)


def test_fixed_form_refusals():
    assert refusal("program p\nend", "input.f").startswith("1:1: column 6 marks this as a continuation")
    assert refusal("  x   y = 1\n      end", "input.f").startswith("1:1: in fixed form, columns 1 to 5 hold only")


def test_limits(tmp_path):
    assert parse("x = " + "(" * 1000 + "1" + ")" * 1000 + "\nend")
    assert parse("x = " + "+".join(["y"] * 10_000) + "\n" + "if (a) then\n" * 200 + "end if\n" * 200 + "end")
    doubling = "".join(f"#define M{level + 1} M{level} M{level}\n" for level in range(40))
    (tmp_path / "self.f90").write_text("include 'self.f90'\n")
    for text in (
        "x = " + "(" * 21_000 + "1" + ")" * 21_000 + "\nend",
        "do\n" * 300,
        f"{doubling}x = M40\nend",
        "x = " + "1" * 5000 + "\nend",
        "include 'self.f90'\n",
    ):
        assert refusal(text, tmp_path / "input.f90").endswith("[limit]")


@pytest.mark.parametrize("name", ["every_statement.f90", "fixed_form.f"])
def test_damaged_text_is_parsed_or_refused_with_a_position(name):
    lines, chance = (PROGRAMS / name).read_bytes().split(b"\n"), random.Random(1)
    refused = 0
    for _ in range(150):
        index = chance.randrange(len(lines))
        line, at = lines[index], chance.randrange(len(lines[index]) + 1)
        noise = chance.choice([b"", b"", *(bytes([code]) for code in b"()[],:=*/&;'!#%. 1\t\0\xe9\n")])
        damaged = [*lines[:index], line[:at] + noise + line[at + chance.randrange(4) :], *lines[index + 1 :]]
        try:
            parse(b"\n".join(damaged), name, output=chance.choice(["native", "source"]))
        except Refusal as error:
            refused += 1
            assert error.position.line <= len(lines) + 1
    assert refused > 30
