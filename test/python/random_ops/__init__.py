"""Random ops in Python, each made from a seed and compared with its interpreter. See run.py."""
