"""What all the functions of one program share. Each module uses only those listed before it.

llvm_types     how Java's types and constants are written in IR
null_messages  the messages of NullPointerException
unit           the program as a whole: its analysis, its data and its source positions
placeholders   what stands for a barrier while LLVM optimises
parts          the modules of IR into which its functions are written
"""
