"""The reader of ops that are written in Python."""
