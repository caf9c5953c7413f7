"""A small, real JVM for seeing how write barriers and generational collectors work."""
