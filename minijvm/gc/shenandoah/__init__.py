"""Shenandoah, with one generation and with two. `cycle.py` is the place to start."""
