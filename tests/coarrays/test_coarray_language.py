"""Coarray programs, on several images."""

from pathlib import Path

import pytest
from programs import assert_agree, loopwright, run

PROGRAMS = Path(__file__).parent / "programs"
NATIVE, BOTH = ["native"], ["native", "source"]
PRINTING = {
    "allocatable_lifetime": (3, NATIVE),
    "atomic_operations": (4, BOTH),
    "co_reduce_operations": (6, BOTH),
    "cobounds_inquiry": (7, BOTH),
    "critical_ledger": (4, NATIVE),
    "events_until_count": (4, NATIVE),
    "failed_image_survivors": (4, BOTH),
    "lock_status": (3, BOTH),
    "move_alloc_growth": (3, BOTH),
    "pointer_component_window": (3, NATIVE),
    "team_allocation": (4, BOTH),
}
"""Their images, and the routes that they are built by."""
SELF_CHECKING = {
    "access": BOTH,
    "translation": BOTH,
    "endings": BOTH,
    "halos": NATIVE,
    "own_image": NATIVE,
    "native_only": NATIVE,
    "constructs": ["source"],
    "prif_calls": ["source"],
}


def built(source, folder, route="native"):
    loopwright("build", source, "--route", route, *["-O1"] * (route == "source"), "-o", "program", folder=folder)
    return lambda images, **options: run(["./program"], folder, env={"LOOPWRIGHT_IMAGES": str(images)}, **options)


@pytest.mark.parametrize(("name", "route"), [(name, route) for name in PRINTING for route in PRINTING[name][1]])
def test_a_program_prints_what_the_standard_says(name, route, tmp_path):
    output = built(PROGRAMS / f"{name}.f90", tmp_path, route)(PRINTING[name][0]).stdout
    assert_agree(output, (PROGRAMS / f"{name}.expected").read_text(), 1e-6)


@pytest.mark.parametrize(("name", "route"), [(name, route) for name in SELF_CHECKING for route in SELF_CHECKING[name]])
def test_a_program_that_checks_itself(name, route, tmp_path):
    program = built(PROGRAMS / f"{name}.f90", tmp_path, route)
    for images in (1, 2, 3):
        assert program(images).stdout.split() == ["checked", str(images)]


def test_one_object_serves_shared_memory_and_spread_images(tmp_path):
    loopwright("build", "-c", "-O1", PROGRAMS / "constructs.f90", folder=tmp_path)
    for transport in ("shm", "mpi"):
        command = ["run", "constructs.o", "--comm", transport, "-n", 3]
        result = loopwright(*command, folder=tmp_path, env={"LOOPWRIGHT_NODE_SHARING": "off"})
        assert result.stdout.split() == ["checked", "3"]


def test_an_image_that_does_not_exist_is_named_with_its_line(tmp_path):
    (tmp_path / "far.f90").write_text("integer :: x[*] = 1\nif (this_image() == 1) print *, x[num_images() + 1]\nend\n")
    result = built("far.f90", tmp_path)(2, check=False)
    assert result.returncode != 0
    assert "far.f90:2:" in result.stderr
    assert "image 3" in result.stderr


def test_a_program_that_never_asks_for_its_image_still_starts_them(tmp_path):
    (tmp_path / "meet.f90").write_text("sync all\nprint *, 'here'\nend\n")
    assert built("meet.f90", tmp_path)(3).stdout.split() == ["here"] * 3
