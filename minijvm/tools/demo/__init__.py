"""`minijvm demo`: real programs on a tiny heap, drawn from memory at each of their breakpoints."""
