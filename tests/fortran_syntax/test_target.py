"""IR to Fortran source."""

from pathlib import Path
from textwrap import dedent

import pytest
from programs import reference_output
from xdsl.dialects.builtin import f64, i32, i64

from loopwright.dialects import prog
from loopwright.driver import ir_text, languages
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

PROGRAMS = Path(__file__).parent / "programs"
NAMES = ["free_form.f90", "fixed_form.f"]


def lift(text, name="input.f90", **settings):
    content = text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode()
    return languages.read(SourceFile(name, content), Settings(output="source", **settings), Reading())


def emit(module):
    return languages.emit("fortran", module)


def every(module, kind):
    return [op for op in prog.walk(module) if isinstance(op, kind)]


def variable(module, spelling):
    return next(op for op in every(module, prog.VariableOp) if op.spelling.data == spelling)


def assert_emits(module, text):
    assert emit(module).decode() == dedent(text).lstrip("\n")


def assert_runs_alike(name, text, folder):
    (folder / name).write_bytes(text)
    assert reference_output(name, folder, "-w") == reference_output(PROGRAMS / name, folder, "-w")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("saved", ["plain", "windows"])
def test_an_untouched_file_comes_back_also_through_printed_ir(name, saved):
    content = (PROGRAMS / name).read_bytes()
    if saved == "windows":
        content = b"\xef\xbb\xbf! caf\xe9 \xc3\xa9\r\n" + content.replace(b"\n", b"\r\n").rstrip()
    module = lift(content, name)
    assert every(module, prog.LoopOp)
    assert emit(module) == content
    assert emit(ir_text.parse_ir(SourceFile("printed.mlir", ir_text.print_ir(module).encode()))) == content


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("forgotten", [prog.Op, prog.LoopOp | prog.IfOp | prog.WhereOp, prog.LoadOp])
def test_what_is_printed_anew_means_the_same(name, forgotten, tmp_path):
    module = lift((PROGRAMS / name).read_bytes(), name)
    for op in every(module, forgotten):
        op.attributes.pop("seal", None)
        is_kept = isinstance(op, prog.TextOp | prog.ConstantOp | prog.NamespaceOp) or op.has("opaque")
        is_scalar = isinstance(op, prog.VariableOp) and not op.bound_values
        if prog.span_of(op) and not is_kept and not is_scalar:
            prog.forget_spelling(op)
    text = emit(module)
    assert max(len(line.partition(b" !")[0]) for line in text.splitlines()) <= 132
    assert_runs_alike(name, text, tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_copies_of_loops_keep_labels_and_names_unique(name, tmp_path):
    module = lift((PROGRAMS / name).read_bytes(), name)
    for loop in every(module, prog.LoopOp):
        if isinstance(loop.parent_op(), prog.ProcedureOp):
            builder = prog.Builder.before(loop)
            with builder.if_(lambda: 0) as choice:
                builder.move(loop.clone())
            prog.Builder.at_end(choice.otherwise).move(loop)
    assert_runs_alike(name, emit(module), tmp_path)


KERNEL = """
    subroutine kernel(n, a)
       implicit none
       integer :: n, i, ii
       real(8), dimension(n) :: a, b  ! columns
       ! Scale.
       do i = 1, n
          if (a(i) > 0) a(i) = 2*a(i - 1); b(i) = i
       end do
    end subroutine kernel
    """


def test_a_moved_loop_is_indented_and_new_variables_are_declared():
    module = lift(KERNEL)
    (loop,) = every(module, prog.LoopOp)
    builder, size = prog.Builder.before(loop), variable(module, "n").place
    outer = builder.variable("ii", i32)
    with builder.loop(outer, lambda: [1, builder.load(size), 32]) as tiles:
        builder.variable("work", prog.array([None], f64), lambda: [0, builder.load(outer)])
        held = builder.temporary("held", lambda: builder.constant(-0.5, f64))
        builder.move(loop)
        builder.set(held, lambda: builder.apply("neg", builder.load(held)))
    first, last, _ = loop.range
    inside = prog.Builder.before(loop.bounds.block.last_op)
    prog.replace_value(first, inside.load(outer))
    prog.replace_value(last, inside.apply("min", inside.apply("add", inside.load(outer), 31), inside.load(size)))
    tiles.add_flags("parallel")
    assert_emits(
        module,
        """
        subroutine kernel(n, a)
           implicit none
           integer :: n, i, ii
           real(8), dimension(n) :: a, b  ! columns
           integer :: ii_1
           real(8) :: held
           ! Scale.
           !$omp parallel do private(held, i)
           do ii_1 = 1, n, 32
             held = -0.5d0
             do i = ii_1, min(ii_1 + 31, n)
                if (a(i) > 0) a(i) = 2*a(i - 1); b(i) = i
             end do
             held = -held
           end do
        end subroutine kernel
        """,
    )


def test_a_replaced_expression_gets_only_the_parentheses_it_needs():
    module = lift(
        module_text
        := b"subroutine s(a, i)\n  real a(9)\n  a(i) = a(i - 1) + a(2 - i)*i + sum([(k*i, k = 1, 2)])  ! note\nend\n"
    )
    for load in [
        op
        for op in every(module, prog.LoadOp)
        if prog.span_of(op) and op.result.type == i32 and module_text[slice(*prog.span_of(op))] == b"i"
    ]:
        builder = prog.Builder.before(load)
        prog.replace_value(load.result, builder.apply("add", builder.load(variable(module, "i").place), 1))
    assert b"  a(i + 1) = a(i + 1 - 1) + a(2 - (i + 1))*(i + 1) + sum([(k*(i + 1), k = 1, 2)])  ! note\n" in emit(
        module
    )


def test_a_swapped_variable_is_noticed():
    module = lift(KERNEL)
    variable(module, "i").place.replace_all_uses_with(variable(module, "ii").place)
    assert b"do ii = 1, n\n      if (a(ii) > 0) a(ii) = 2*a(ii - 1); b(ii) = ii\n" in emit(module)


def test_changed_variables_and_headers():
    module = lift(
        """
        pure function column(n, a) ! one column
          integer, parameter :: dp = 8
          intent(in) n
          real(dp), dimension(n), intent(in) :: a
          real(dp) :: s, column, t
          dimension u(3), v(2)
          column = 0
        end function column
        """
    )
    (procedure,) = every(module, prog.ProcedureOp)
    builder = prog.Builder.at_start(procedure.body)
    columns = builder.variable("ncol", i32, None, prog.Storage.ARGUMENT, ["intent_in"], position=2, passing="reference")
    for old in [variable(module, name) for name in ("a", "s", "u")]:
        builder = prog.Builder.before(old)
        new = builder.variable(old.spelling.data, prog.array([None], f64), lambda b=builder: [1, b.load(columns)]).owner
        new.properties.update(old.properties)
        new.attributes.update(old.attributes)
        prog.forget_spelling(new)
        prog.erase(old)
    procedure.set(spelling="columns")
    procedure.remove_flags("pure")
    assert_emits(
        module,
        """
        function columns(n, a, ncol) result(column) ! one column
          integer, intent(in) :: ncol
          integer, parameter :: dp = 8
          intent(in) n
          real(dp), intent(in) :: a(ncol)
          real(dp) :: column, t
          real(dp) :: s(ncol)
          dimension v(2)
          dimension :: u(ncol)
          column = 0
        end function columns
        """,
    )


NEST = """
    subroutine s(a, n, total)
      real :: a(n, n, n)
      do k = 1, n
        do j = 1, n
          do i = 1, n
            total = total + a(i, j, k)
          end do
        end do
      end do
    end
    """


@pytest.mark.parametrize(
    ("directive", "flag", "expected"),
    [
        ("openmp", "parallel", ["!$omp parallel do collapse(2) private(i) reduction(+: total)"]),
        ("openmp", "grid", ["!$omp target teams distribute parallel do collapse(2) private(i) reduction(+: total)"]),
        (
            "openacc",
            "grid",
            ["!$acc parallel loop gang vector collapse(2) private(i) reduction(+: total)", "!$acc loop seq"],
        ),
        ("none", "parallel", []),
    ],
)
def test_directives_for_marked_loops(directive, flag, expected):
    module = lift(NEST, directive=directive)
    outer, middle, inner = every(module, prog.LoopOp)
    outer.add_flags(flag)
    middle.add_flags(flag)
    inner.add_flags("sequential")
    outer.share({variable(module, "total").place: prog.Sharing.ADD})
    assert [line.strip() for line in emit(module).decode().splitlines() if "!$" in line] == expected


def test_a_new_variable_inside_the_programs_own_parallel_loop_is_not_shared():
    module = lift("subroutine s(a)\n  real a(9)\n  !$omp parallel do\n  do i = 1, 9\n    a(i) = 0\n  end do\nend\n")
    builder = prog.Builder.at_start(every(module, prog.LoopOp)[0].body)
    builder.temporary("t", lambda: builder.constant(1, i32))
    assert b"    block\n      integer :: t\n      t = 1\n      a(i) = 0\n    end block\n  end do\n" in emit(module)


@pytest.mark.parametrize(("name", "width", "continued"), [("long.f90", 132, "  !$acc& "), ("long.f", 72, "!$acc& ")])
def test_a_long_directive_repeats_its_sentinel(name, width, continued):
    module = lift(b"      subroutine s(x)\n      x = 1\n      end\n", name)
    names = ", ".join(f"variable_{number}" for number in range(20))
    prog.Builder.before(every(module, prog.StatementOp)[0]).add(prog.TextOp("directive", f"!$acc update host({names})"))
    lines = [line for line in emit(module).decode().splitlines() if "!$acc" in line]
    assert max(map(len, lines)) <= width
    assert continued in lines[1]
    assert "".join(line.strip(" &").removeprefix("!$acc").strip(" &") for line in lines).count("variable_") == 20


def test_a_hidden_intrinsic_is_refused():
    module = lift("subroutine s(min, n)\n  n = n + min\nend\n")
    (total,) = every(module, prog.ApplyOp)
    total.set(function="min")
    with pytest.raises(Refusal, match="needs the intrinsic 'min'"):
        emit(module)


def test_the_first_argument_may_be_new():
    module = lift("subroutine s\nend\n")
    builder = prog.Builder.at_start(every(module, prog.ProcedureOp)[0].body)
    builder.variable("n", i32, None, prog.Storage.ARGUMENT, position=0, passing="reference")
    assert emit(module) == b"subroutine s(n)\n  integer :: n\nend\n"


def test_statements_after_a_dissolved_loop_stay_where_they_are():
    module = lift(
        "program p\n  do i = 1, 1\n    x = 1\n  end do\n  y = 2\n  do i = 1, 1\n    z = 3\n  end do\ncontains\nend\n"
    )
    for loop in every(module, prog.LoopOp):
        prog.Builder.before(loop).move(loop.body.block.first_op)
        prog.erase(loop)
    assert emit(module) == b"program p\n  x = 1\n  y = 2\n  z = 3\ncontains\nend\n"


def test_jumps_in_a_loop_that_is_made_anew_or_copied(tmp_path):
    text = """
      k = 0
      do 20 i = 1, 6
         if (mod(i, 3) .eq. 0) go to 20
   10    k = k + i
         if (mod(k, 4) .ne. 0 .and. k .lt. 10*i) go to 10
         write (*, 15) k
   15    format (i4)
   20 continue
      end
"""
    (tmp_path / "twice.f").write_text(text.replace("do 20 i = 1, 6", "do 20 i = 1, 6\n      do 20 j = 1, 2"))
    module = lift(text.encode(), "input.f")
    (loop,) = every(module, prog.LoopOp)
    for op in list(loop.body.ops):
        prog.Builder.at_end(loop.body).move(op.clone())
    prog.drop_spelling(loop)
    (tmp_path / "copied.f").write_bytes(emit(module))
    assert reference_output("copied.f", tmp_path) == reference_output("twice.f", tmp_path, "-w")


def test_a_loop_loses_a_label_that_it_shared_with_one_made_anew():
    module = lift("do 10 j = 1, 2\ndo 10 i = 1, 2\n10 x = 1\nend\n")
    prog.drop_spelling(every(module, prog.LoopOp)[1])
    assert b" ".join(emit(module).split()) == b"do j = 1, 2 do i = 1, 2 10 x = 1 end do end do end"


def test_addresses_are_compared_with_loc():
    module = lift("subroutine s(a)\n  real, target :: a(9)\nend\n")
    builder, array = prog.Builder.at_end(every(module, prog.ProcedureOp)[0].body), variable(module, "a").place

    def end():
        address = builder.convert(builder.inquire(prog.Inquiry.ADDRESS, array), i64)
        return builder.apply("add", address, builder.inquire(prog.Inquiry.ELEMENT_SIZE, array))

    builder.temporary("last", end)
    assert b"last = loc(a) + storage_size(a)/8" in emit(module)


def test_wide_arithmetic_stays_wide_except_in_a_subscript():
    module = lift("subroutine s(a, n)\n  integer(8) a(n)\nend\n")
    builder = prog.Builder.at_end(every(module, prog.ProcedureOp)[0].body)

    def wide():
        return builder.convert(builder.load(variable(module, "n").place), i64)

    with builder.statement():
        value = builder.apply("sub", builder.apply("mul", 3, wide()), builder.apply("add", wide(), wide()))
        builder.store(value, builder.element(variable(module, "a").place, builder.apply("sub", wide(), 1)))
    assert b"a(n - 1) = 3_8*n - (int(n, 8) + n)" in emit(module)
