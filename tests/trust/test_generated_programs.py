"""A slice of `python -m trust programs`, and its shrinker."""

import shutil

import pytest

from trust import differential
from trust.generator import PRELUDE, generate, statements_in, text_of

needs_java = pytest.mark.skipif(not shutil.which("javac"), reason="real Java is the oracle")


@needs_java
@pytest.mark.parametrize(("seed", "gc"), [(8, "serial"), (7, "g1")])
def test_a_generated_program_prints_what_java_prints(seed, gc):
    # The usual sizes of card and region, so as to share a runtime with the other tests.
    setup = differential.Setup({"gc": gc, "vm_options": ["-Xmx32m"], "verify": True, "stress": 97}, False)
    assert list(differential.disagreements(text_of(generate(seed)), [setup])) == []


def test_a_seed_gives_one_program():
    assert text_of(generate(3)) == text_of(generate(3)) != text_of(generate(4))


def test_the_shrinker_keeps_only_what_the_failure_needs():
    program = generate(1)
    wanted = max(
        (each for each in statements_in(program) if len(list(statements_in(each))) == 1),
        key=lambda each: len(text_of(each)),
    )
    needed = [
        each for each in statements_in(program) if any(inner is wanted for inner in statements_in(each))
    ]
    others = {id(each) for each in statements_in(program)} - set(map(id, needed))
    shrunk = differential.shrink(program, lambda source: text_of(wanted) in source)
    assert shrunk == text_of(program, others)
    assert len(shrunk) - len(PRELUDE) < (len(text_of(program)) - len(PRELUDE)) / 3
