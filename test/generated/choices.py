"""Random choices that can be replayed, and shrunk to the simplest that still fail.

The generators call their `Choices` `c`. `c["left"].pick("op", ops)` records its choice under the
path `("left", "op")`, so changing one part of an op leaves the others as they were. 0 is always the
simplest option, and the one that a replay takes by default.
"""


class Choices:
    def __init__(self, rng=None, given=None, made=None, path=()):
        self.rng, self.given, self.path = rng, given or {}, path
        self.made = {} if made is None else made

    def __getitem__(self, name):
        return Choices(self.rng, self.given, self.made, (*self.path, name))

    def _choose(self, name, count, draw):
        key = (*self.path, name)
        if key not in self.made:
            self.made[key] = draw() if self.rng else self.given.get(key, 0)
        return min(self.made[key], count - 1)

    def below(self, name, count):
        return self._choose(name, count, lambda: self.rng.randrange(count))

    def chance(self, name, share):
        return bool(self._choose(name, 2, lambda: int(self.rng.random() < share)))

    def pick(self, name, options):
        return options[self.below(name, len(options))]

    def weigh(self, name, /, **weights):
        """Picks a keyword, with odds in proportion to its value. The first must not have weight
        0."""
        names, shares = zip(*weights.items(), strict=True)
        draw = lambda: self.rng.choices(range(len(names)), shares)[0]  # noqa: E731
        number = self._choose(name, len(names), draw)
        return names[number if shares[number] else 0]

    def shuffled(self, name, items):
        left = list(items)
        return [left.pop(self[name].below(i, len(left))) for i in range(len(left))]


def _simpler(made):
    """Changes to try, the boldest first."""
    prefixes = {key[:n] for key in made for n in range(1, len(key) + 1)}
    prefixes = sorted(prefixes, key=lambda path: (len(path), str(path)))
    for path in prefixes:
        yield lambda now: {k: v for k, v in now.items() if k[: len(path)] != path}
    for path in prefixes:
        # A part of a value takes the place of the whole.
        if path[-1] in ("left", "right"):
            yield lambda now: {k: v for k, v in now.items() if k[: len(path) - 1] != path[:-1]} | {
                path[:-1] + k[len(path) :]: v for k, v in now.items() if k[: len(path)] == path
            }
    for key in made:
        for share in (8, 2):
            yield lambda now: {k: v // share if k == key else v for k, v in now.items()}


def shrink(made, attempt):
    """`attempt(given)` returns the choices that it made if it still fails, or else None."""

    def trimmed(choices):
        return {key: value for key, value in choices.items() if value}

    best, before, tried = trimmed(made), None, []
    while best != before:
        before = best
        for change in _simpler(before):
            candidate = trimmed(change(best))
            if candidate != best and candidate not in tried:
                tried.append(candidate)
                used = attempt(candidate)
                best = best if used is None else trimmed(used)
    return best
