"""A routine's body is never promoted further than its callers were told."""

from pathlib import Path

import pytest
from in_process import carry_out

from loopwright.lowering.claw.columns import parallelize
from loopwright.support.diagnostics import Refusal

SOURCE = Path(__file__).parents[1] / "generators" / "reduced" / "column_in_a_loop.f90"


def test_an_argument_that_turns_out_to_vary_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(parallelize, "_state_intents", lambda module, signatures: None)
    with pytest.raises(Refusal, match="`nz` may change from column to column"):
        carry_out("translate", SOURCE, "-J", tmp_path, "-o", tmp_path / "translated.f90")
