"""The parts of the emitter that any instruction may need. Each uses only those listed before it.

state           the records of what is known at one point of the code
cursor          which instruction is being written, and how often it may run
escapes         which `new` instructions need memory after all
values          the locals, the operand stack, and the facts about each reference
kept_locals     the locals of optimised code, and those that stay roots when they are dead
frames          the locals of baseline code, and of its optimised loops
paths           forks and joins
loops           the phis of a loop's header
scalars         conditions and small integers
memory          plain loads and stores, with no barriers
runtime         calls of the runtime that reach no safepoint
mapped_locals   the locals, when a lab's own analysis decides which are roots
root_notes      which variables hold the roots at a safepoint, for `inspect`
safepoints      calls at which objects may move, and throws
type_tests      finds out the class of an object
checks          the tests that Java demands before an operation
initialisation  the test that a class is initialised
"""
