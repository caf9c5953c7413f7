"""Tells gdb what the machine code is, through its JIT interface. Only a run under gdb imports this.

spans          works out the functions and source lines that each instruction belongs to
dwarf          writes those down as DWARF
elf_files      wraps sections into an ELF file, and makes the little library that gdb watches
jit_interface  hands the files to gdb
"""
