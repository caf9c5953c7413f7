"""Go's concurrent mark-sweep collector. Read `barrier.py`, `marker.py`, `heap.py` and `collector.py`."""
