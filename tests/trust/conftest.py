import pytest

from trust.heap_words import Check
from trust.memory_models import ARM, TSO


@pytest.fixture(params=[TSO, ARM], ids=lambda model: model.name)
def check(request, monkeypatch):
    """An interleaving check. A test that takes one runs under each memory model."""
    return Check(monkeypatch, request.param)
