"""From a checked syntax tree to class files.

The class writer drops unreachable code and infers stack frames, so nothing here tracks either.
"""
