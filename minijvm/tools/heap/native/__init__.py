"""The work that is done for each object or reference. It is in the subset, and `code` translates it."""
