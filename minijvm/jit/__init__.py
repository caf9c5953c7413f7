"""Turns class files into machine code: linking, inlining, barrier injection, stack maps, the code cache."""
