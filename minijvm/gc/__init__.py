"""Barriers and collectors. All of it is Python in the subset of `lowlevel`, and runs as machine code."""
