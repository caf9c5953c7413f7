"""Examines the heap of a program that stands still: `--explain-heap`, and dumps in HPROF.

`examiner` answers the program's request. `snapshot` numbers the objects that the `roots` lead to.
`explanation` and `wording` make the report from that, and `hprof` makes the dump. All that is done for each
object lies in `native`.
"""
