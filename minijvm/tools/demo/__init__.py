"""`minijvm demo`: real programs on a heap of 16 cards, drawn from memory at each of their breakpoints."""
