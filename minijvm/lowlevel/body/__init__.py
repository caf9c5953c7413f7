"""Translates the body of one function. Each part has one job, and uses only the parts listed before it.

scope        which function this is: its module's names, its type arguments, its errors and debug locations
conversions  turns constants into machine values, and values of one type into another
variables    the local variables, and which of them have a value
operators    arithmetic, comparisons and choices between two values
places       fields and elements
calls        calls of functions written in the subset
texts        f-strings and `print`
built_ins    calls of `min`, `int`, `local` and the like
unsupported  the errors for syntax that the subset lacks
expressions  walks an expression, and hands its evaluated pieces to the parts above
iteration    the loop of a `for`, over a range, a constant or a generator
statements   walks the statements, and puts the other parts together
"""
