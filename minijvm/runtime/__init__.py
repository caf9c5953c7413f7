"""What compiled code needs while it runs: the process, threads, stack walking, exceptions, natives."""
