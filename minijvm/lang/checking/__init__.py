"""Checks a syntax tree as javac does, and notes in it what each name and expression means.

Expressions hold statements and classes, and those hold expressions, so these modules call one another.
"""
