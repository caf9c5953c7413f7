"""The Java front end: from source text to class files. `compiler` is the way in."""
