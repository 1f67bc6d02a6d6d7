"""Coarray programs, on several images."""

from pathlib import Path

import pytest
from programs import assert_agree, loopwright, run

PROGRAMS = Path(__file__).parent / "programs"
IMAGES = {
    "allocatable_lifetime": 3,
    "atomic_operations": 4,
    "co_reduce_operations": 6,
    "cobounds_inquiry": 7,
    "critical_ledger": 4,
    "events_until_count": 4,
    "failed_image_survivors": 4,
    "lock_status": 3,
    "move_alloc_growth": 3,
    "pointer_component_window": 3,
    "team_allocation": 4,
}


def built(source, folder):
    loopwright("build", source, "--route", "native", "-o", "program", folder=folder)
    return lambda images, **options: run(
        [folder / "program"], folder, env={"LOOPWRIGHT_IMAGES": str(images)}, **options
    )


@pytest.mark.parametrize("name", IMAGES)
def test_a_program_prints_what_the_standard_says(name, tmp_path):
    output = built(PROGRAMS / f"{name}.f90", tmp_path)(IMAGES[name]).stdout
    assert_agree(output, (PROGRAMS / f"{name}.expected").read_text(), 1e-6)


@pytest.mark.parametrize("name", ["access", "halos", "translation", "native_only"])
def test_each_image_sees_the_others_data(name, tmp_path):
    program = built(PROGRAMS / f"{name}.f90", tmp_path)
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
