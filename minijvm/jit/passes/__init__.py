"""Two dataflow passes that a lab can put into the compiler. A run without such a lab uses neither.

bytecode     a method as a list of instructions, which is what `liveness` sees
liveness     finds the locals that must be roots
root_checks  ends a run whose root maps are wrong, and names the variable
flow         a method as blocks of simple statements, which is what `redundancy` sees
redundancy   finds the stores that need no card mark
views        makes `bytecode` and `flow` from the compiler's own records
results      runs the passes that are in use, and keeps their results for the emitter
"""
