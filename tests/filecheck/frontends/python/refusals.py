# RUN: xopt %s --split-input-file --verify-diagnostics
# ruff: noqa
# fmt: off
def f(x) -> None: ...  # expected-error {{`x` of `f` needs an annotation}}
# -----
def f(x: list[int]) -> None: ...  # expected-error {{`list` is not a type of the subset}}
# -----
def f(x: float) -> int:
    return x  # expected-error {{expected int, not float}}
# -----
def f() -> None:
    return 1  # expected-error {{this function returns None}}
# -----
def f() -> None:
    raise ValueError  # expected-error {{this statement is not in the subset}}
# -----
def f(x: int) -> int:
    return [x][0]  # expected-error {{`[x]` is not in the subset}}
# -----
def f(x: bytes) -> int:
    return x[-1]  # expected-error {{do not count from the end}}
# -----
def f(x: int) -> int:
    return x.real  # expected-error {{int has no field `real`}}
# -----
def f(x: int) -> int:
    return f()  # expected-error {{missing a required argument}}
# -----
def f(x: int) -> None:
    print(x)  # expected-error {{`print` cannot be called}}
# -----
def f(x: int) -> None:
    for _ in range(0, 9, x):  # expected-error {{step of a range must be a constant}}
        pass
# -----
count: int = 0


def g() -> int:
    return count[0]  # expected-error {{int has no elements}}
# -----
from loopwright.runtime.control import status


def f() -> int:
    return status  # expected-error {{as `module.status`}}
# -----
LIMIT = 1 // 0  # expected-error {{ZeroDivisionError}}
