"""The write barriers. The JIT copies them into the program, around each store of a reference."""
