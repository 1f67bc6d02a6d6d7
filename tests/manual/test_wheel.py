"""The package as a user gets it: from a wheel, read-only, outside the checkout, in folders with spaces."""

import shutil
import sys
from pathlib import Path

from programs import run

ROOT = Path(__file__).parents[2]


def files_in(package):
    return {path.relative_to(package) for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_a_wheel_has_every_file_and_needs_no_checkout(tmp_path):
    source, site, work = (tmp_path / name for name in ("source", "site packages", "my work"))
    shutil.copytree(ROOT / "loopwright", source / "loopwright", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    run([*pip, "wheel", "--no-deps", "--no-build-isolation", source], tmp_path)
    run([*pip, "install", "--no-deps", "--no-compile", "--target", site, *tmp_path.glob("*.whl")], tmp_path)
    shutil.rmtree(source)
    assert files_in(site / "loopwright") == files_in(ROOT / "loopwright")

    work.mkdir()
    (work / "a b.f90").write_text("print '(i0)', sum([(i, i = 1, 100)])\nend\n")
    before, variables = files_in(site), {"PYTHONPATH": str(site)}
    run(["chmod", "-R", "a-w", site], tmp_path)
    try:
        where = run([sys.executable, "-c", "import loopwright; print(loopwright.__file__)"], work, env=variables)
        assert where.stdout.startswith(str(site))
        assert run([site / "bin" / "loopwright", "run", "a b.f90"], work, env=variables).stdout == "5050\n"
        assert files_in(site) == before
    finally:
        run(["chmod", "-R", "u+w", site], tmp_path)
