"""Turns one method's bytecode, with the methods inlined into it, into a function of LLVM IR.

The emitter runs the bytecode on symbolic values: where the JVM would add two numbers, it writes an `add`
and pushes the name of the result. It is made of small parts. Each part has one job, is handed the parts
that it needs, and uses only those listed before it. Each folder lists its own parts in the same way.

program     what all the functions of one program share
core        values, paths, calls and checks, which any instruction may need
heap        objects and arrays, and the barriers around their references
natives     the native methods of the library
arithmetic  the instructions that compute
inlining    decides whether to inline a call, and does so
calls       the `invoke` instructions
baseline    what the baseline tier does differently
polls       decides where loops and returns poll
branches    jumps, comparisons and switches
strips      takes the poll out of a counted loop
returns     the `return` instructions
bytecodes   hands each instruction to the part that writes it
methods     walks a method's blocks
function    puts the parts together
accounts    explains the stores that got no code

There is one way back: to inline a method, `inlining` calls a function of `methods` that it is handed.
"""
