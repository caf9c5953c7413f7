"""The first seeds of `python -m trust fuzz`."""

import pytest

from trust.fuzzing import fuzz_barrier_file, fuzz_flags, fuzz_options


def test_damaged_options():
    assert set(map(fuzz_options, range(150))) == {"taken", "refused"}


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_damaged_barrier_files():
    assert set(map(fuzz_barrier_file, range(300))) == {"taken", "refused"}


def test_flags_at_the_ends_of_their_ranges():
    assert "ran" in {fuzz_flags(seed, ["parallel"]) for seed in range(12)}
