"""`python -m opsmith` is the `opsmith` command, for an install whose scripts are not on the PATH."""

from opsmith._commands import opsmith

opsmith()
