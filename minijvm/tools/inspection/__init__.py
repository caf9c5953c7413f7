"""`minijvm inspect`: the machine code that runs, traced back to stores and to their barriers' steps."""
