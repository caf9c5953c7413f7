"""The Garbage-First collector (Detlefs, Flood, Heller and Printezis), with either post-write barrier."""
