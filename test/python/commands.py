"""Runs a command that must succeed. The wheel's tests use this, so it cannot import Opsmith."""

import subprocess


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
