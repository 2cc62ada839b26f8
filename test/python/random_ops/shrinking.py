"""Makes a failing op shorter, by deleting statements and by taking blocks out of their headers."""

from dataclasses import replace


def _depth(line):
    return len(line) - len(line.lstrip())


def _shorter(body, start):
    end = start + 1
    while end < len(body) and _depth(body[end]) > _depth(body[start]):
        end += 1
    yield body[:start] + body[end:]
    if end > start + 1:
        yield body[:start] + tuple(line[4:] for line in body[start + 1 : end]) + body[end:]


def _is_python(program):
    try:
        compile(program.text, "<shrunk>", "exec")
    except SyntaxError:
        return False
    return True


def shrink(program, still_fails):
    while True:
        before = program
        for start in reversed(range(len(program.results), len(program.body))):
            candidates = (replace(program, body=body) for body in _shorter(program.body, start))
            program = next((x for x in candidates if _is_python(x) and still_fails(x)), program)
        if program is before:
            return program
