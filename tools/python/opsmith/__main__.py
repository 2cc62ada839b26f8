"""`python -m opsmith` is the `opsmith` command, for when the scripts are not on the PATH."""

from opsmith._commands import opsmith

opsmith()
