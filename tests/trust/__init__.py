"""Ways to find faults that nobody thought of. docs/testing.md describes them."""
