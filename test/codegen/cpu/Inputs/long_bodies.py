"""Writes ops that have many guarded loads, and checks how they compile and what they compute."""

import random
import re
import subprocess
import sys
import tempfile


def weighted_sum(subscripts, dtype="i32"):
    """Leaves the sum in %sum. All loads come first, which is the worst order for cutting."""
    lines = [f"%v{k} = load %x[{each}] else 0 : {dtype}" for k, each in enumerate(subscripts)]
    total = "%v0"
    for k in range(1, len(subscripts)):
        name = "%sum" if k == len(subscripts) - 1 else f"%s{k}"
        lines += [
            f"%w{k} = constant {k + 1} : {dtype}",
            f"%p{k} = mul %v{k}, %w{k} : {dtype}",
            f"{name} = add {total}, %p{k} : {dtype}",
        ]
        total = name
    return "\n".join(lines)


def taps(count, scale="1"):
    return [f"%r, %i + ({k} - {count // 2}) * {scale}" for k in range(count)]


def mapped(subscripts):
    return f"""opsmith.def @f(%x: i32[%m, %n], %d: index = 3) -> (%y: i32[%m, %n]) {{
      map %y[%r, %i] {{ {weighted_sum(subscripts)}
        yield %sum : i32 }} }}"""


def summed(count):
    """Its terms are small integers, so that a sum of floats is exact in any order."""
    return f"""opsmith.def @f(%x: f64[%m, %n]) -> (%y: f64[%n]) {{
      map %y[%i] {{
        %total = reduce add over (%r < %m) : f64 {{ {weighted_sum(taps(count), "f64")}
          yield %sum : f64 }}
        yield %total : f64 }} }}"""


def scattered(count):
    return f"""opsmith.def @f(%x: i32[%m, %n]) -> (%y: i32[%n]) {{
      scatter add %y from 0 over (%r < %m, %i < %n) {{ {weighted_sum(taps(count))}
        put %sum at [%i + %r] else skip : i32 }} }}"""


OPS = {
    "filter": lambda count: mapped(taps(count)),
    "dilated": lambda count: mapped(taps(count, "%d")),
    "stencil": lambda count: mapped([f"%r + {k // 8} - 2, %i + {k % 8} - 3" for k in range(count)]),
    "summed": summed,
    "scattered": scattered,
}


def opsmith(command, source, *arguments):
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(source)
        file.flush()
        return subprocess.check_output(["opsmith", command, file.name, *arguments], text=True)


def check_growth(name, cpu):
    """Twice the loads make up to twice the instructions, and no loop nest gets larger."""

    def measure(count):
        text = opsmith("compile", OPS[name](count), "--cpu", cpu, "--emit", "llvm")
        nests = re.findall(r"^define [^(]*\.nest.*?^}", text, re.MULTILINE | re.DOTALL)
        return text.count("\n"), max(nest.count("\n") for nest in nests)

    (total, largest), (doubled_total, doubled_largest) = measure(32), measure(64)
    assert doubled_total <= 2.1 * total, (total, doubled_total)
    assert doubled_largest <= 1.1 * largest, (largest, doubled_largest)


def check_results(name, count):
    """The shapes are a small call, rows shorter than the filter, and rows of several chunks."""
    source, numbers = OPS[name](int(count)), random.Random(0)
    dtype = "f64" if name == "summed" else "i32"
    number = float if dtype == "f64" else int
    for rows, columns in (2, 30), (150, 11), (3, 2100):
        x = [[number(numbers.randrange(100)) for _ in range(columns)] for _ in range(rows)]
        call = "f", f"dense<{x}> : tensor<{rows}x{columns}x{dtype}>"
        assert opsmith("run", source, *call) == opsmith("run", source, "-O0", *call), columns


def print_source(name, count):
    print(OPS[name](int(count)))


if __name__ == "__main__":
    commands = {"source": print_source, "growth": check_growth, "results": check_results}
    commands[sys.argv[1]](*sys.argv[2:])
