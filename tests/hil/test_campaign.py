import pytest

from tests.campaign import run_daemon


@pytest.mark.parametrize("seed", [1000, 1002])
def test_random_fault_sequences_break_no_invariant(seed):
    witness = run_daemon(40, seed)
    assert witness.violations == []
    assert witness.commands_applied > 500
