"""What the emitter does differently for the baseline tier. Each part uses only those listed before it.

Invariant: the library's baseline code rests on nothing that the analysis has found about this program. So it
is compiled once, and serves every program. It inlines nothing, and asks the runtime about classes. The
program's own code differs only in leaving out the checks that cannot fail, which makes it quicker to compile.

open_world     values, tests and checks that know no class
counters       counts calls, blocks and turns, and hands a hot loop to its optimised code
virtual_calls  calls through a table that the linker makes
"""
