"""A generational collector with V8's write barrier: page flags and exact slot sets."""
