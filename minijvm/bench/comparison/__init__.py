"""`minijvm bench PROGRAM`: compares collectors and heap sizes on a user's program.

`session` plans the runs, `running` makes each, and `timeline` and `figures` turn them into the `results`
that `tables` and `plots` show.
"""
