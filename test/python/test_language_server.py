"""opsmith-lsp-server, as an editor sees it: the Language Server Protocol over pipes."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import pytest
from commands import output_of
from support import BUILD, OPSMITH, ROOT

URI = "file:///my%20folder/ops.mlir"


def lines_of(text):
    return re.split(r"\r\n|\r|\n", text)


def text_in(text, span):
    """The protocol counts UTF-16 code units. The span must lie in one line."""
    start, end = span["start"], span["end"]
    assert start["line"] == end["line"]
    units = lines_of(text)[start["line"]].encode("utf-16-le")
    return units[2 * start["character"] : 2 * end["character"]].decode("utf-16-le")


class Editor:
    """Has one file open. A cursor is given as text of that file with a `|` in it: `call @|f`."""

    def __init__(self, process):
        self.process, self.text, self.version = process, "", 0

    def send(self, *messages):
        bodies = [json.dumps({"jsonrpc": "2.0", **each}).encode() for each in messages]
        for body in bodies:
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self):
        length = int(self.process.stdout.readline().removeprefix(b"Content-Length: "))
        self.process.stdout.readline()
        return json.loads(self.process.stdout.read(length))

    def request(self, method, **params):
        self.send({"id": 1, "method": method, "params": params})
        return self.receive()["result"]

    def edit(self, text):
        """The message that opens the file with this text, or changes it."""
        self.text, self.version = text, self.version + 1
        file = {"uri": URI, "version": self.version}
        if self.version == 1:
            params = {"textDocument": file | {"languageId": "mlir", "text": text}}
            return {"method": "textDocument/didOpen", "params": params}
        params = {"textDocument": file, "contentChanges": [{"text": text}]}
        return {"method": "textDocument/didChange", "params": params}

    def type(self, text):
        """Replaces the file's text, and returns its errors."""
        self.send(self.edit(text))
        published = self.receive()["params"]
        assert (published["uri"], published["version"]) == (URI, self.version)
        return published["diagnostics"]

    def ask(self, question, cursor, **params):
        offset = self.text.index(cursor.replace("|", "")) + cursor.index("|")
        *above, before = lines_of(self.text[:offset])
        position = {"line": len(above), "character": len(before.encode("utf-16-le")) // 2}
        return self.request(
            f"textDocument/{question}", textDocument={"uri": URI}, position=position, **params
        )

    def place(self, span):
        """The line, counted from 1, and the text."""
        return span["start"]["line"] + 1, text_in(self.text, span)

    def places(self, locations):
        assert all(each["uri"] == URI for each in locations)
        return [self.place(each["range"]) for each in locations]

    def definitions(self, cursor):
        return self.places(self.ask("definition", cursor))

    def references(self, cursor, with_definitions=False):
        context = {"includeDeclaration": with_definitions}
        return self.places(self.ask("references", cursor, context=context))

    def hover(self, cursor):
        shown = self.ask("hover", cursor)
        return shown and re.fullmatch(r"(?s)```mlir\n(.*)\n```", shown["contents"]["value"])[1]

    def completions(self, cursor):
        items = self.ask("completion", cursor, context={"triggerKind": 1})["items"]
        return [item.get("insertText", item["label"]) for item in items]

    def outline(self):
        return self.request("textDocument/documentSymbol", textDocument={"uri": URI})


@contextmanager
def started(prefix):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(prefix / "bin/opsmith-lsp-server", **pipes) as process:
        editor = Editor(process)
        symbols = {"documentSymbol": {"hierarchicalDocumentSymbolSupport": True}}
        offered = editor.request("initialize", capabilities={"textDocument": symbols})
        for feature in ["completion", "definition", "references", "hover", "documentSymbol"]:
            assert offered["capabilities"][feature + "Provider"]
        editor.send({"method": "initialized", "params": {}})
        yield editor
        editor.request("shutdown")
        editor.send({"method": "exit"})
        assert process.communicate() == (b"", b"") and process.returncode == 0


@pytest.fixture
def editor():
    with started(BUILD) as editor:
        yield editor


SOURCE = """\
// Halves a number.
opsmith.func @half(%x) = %x / 2

opsmith.def @scale<T: float>(%x: T[%n]) -> (%out: T[%n])
    doc "Halves a vector, as @half does." {
  %out[%i] = @half(%x[%i]) + 1e-5 * @sigmoid(%x[%i]) // and not call @scale
}
opsmith.def @scale<T: float>(%x: T[%m, %n]) -> (%out: T[%m, %n]) {
  for (%b < %m) { call @scale(%x[at %b]) -> (%out[at %b]) }
}

opsmith.def private @half(%x: f32[%n]) -> (%y: f32[%n]) {
  map %y[%i] {
    %v = load %x[%i] : f32
    %w = mul %v, %v : f32
    yield %w : f32
  }
}
opsmith.def @both(%a: f32[%n, %n], %x: f32[%n]) -> (%y: f32[%n]) {
  %t = temp f32[%n]
  call @half(%x) -> (%t)
  call @matmul(%a, %t) -> (%y)
}
opsmith.gradient @both_grad of @both
opsmith.def @half_grad(%y_grad: f32[%n]) -> (%x_grad: f32[%n]) gradient of @half {
  %x_grad[%i] = @half(@half(%y_grad[%i]))
}
"""
LOOPING = """\
opsmith.def @root(%x: f32[]) -> (%out: f32[]) {
  map %out[] {
    %v = %x[]
    while %v > 1 { %v = %v / 2 }
    yield %v
  }
}
opsmith.gradient @root_grad of @root
"""
REFUSED_STANDARD = """\
opsmith.gradient @fine of @matmul
opsmith.gradient @refused of @lu_factor
"""


@pytest.mark.parametrize(
    "text,message,place",
    [
        (SOURCE.replace("@matmul", "@matmal"), "there is no op 'matmal'", (22, "call @matmal")),
        (SOURCE.replace("(%a, %t)", "(%a)"), "cannot call 'matmul'", (22, "call @matmul")),
        (SOURCE.replace("@half(%x) ->", "@half(%a) ->"), "cannot call 'half'", (21, "call @half")),
        (SOURCE.replace("@matmul", "@both"), "would call itself", (22, "call @both")),
        (SOURCE.replace("@sigmoid", "@sigmod"), "there is no function", (6, "@sigmod")),
        (SOURCE.replace("1e-5", "%below"), "'%below' is not defined", (6, "%below")),
        (SOURCE.replace("1e-5 *", "1e-5 ×"), "", (6, "×")),
        (
            SOURCE.replace("of @both", "of @bath"),
            "no op 'bath'",
            (24, "opsmith.gradient @both_grad"),
        ),
        (SOURCE + "}", "this brace closes nothing", (27, "")),
        (LOOPING, "cannot differentiate 'root': it has a 'while'", (4, "while")),
        (REFUSED_STANDARD, "cannot differentiate 'lu_factor'", (2, "@lu_factor")),
        ("func.func private @f()", "cannot be used in an op's", (1, "func.func private @f")),
        ("", "defines no op", (1, "")),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_an_error_of_list_is_marked_until_it_is_fixed(editor, tmp_path, text, message, place):
    (error,) = editor.type(text)
    assert message in error["message"] and error["severity"] == 1
    assert editor.place(error["range"]) == place
    path = tmp_path / "ops.mlir"
    path.write_text(text)
    listed = subprocess.run([OPSMITH, "list", path], capture_output=True, text=True).stderr
    assert f"error: {error['message'].replace('/my folder', str(tmp_path))}\n" in listed
    assert editor.type(SOURCE) == []


def test_an_error_has_its_notes(editor):
    (error,) = editor.type(SOURCE.replace("%v, %v : f32", "%v, %v : f64"))
    (note,) = error["relatedInformation"]
    assert editor.place(error["range"]) == (15, "%v")
    assert editor.places([note["location"]]) == [(14, "%v")]
    assert note["message"] == "prior use here"


def test_the_projects_own_sources_have_no_errors(editor):
    for path in [*ROOT.glob("ops/**/*.mlir"), *ROOT.glob("examples/*.mlir")]:
        assert editor.type(path.read_text()) == [], path


def test_a_text_that_is_nested_too_deeply_is_not_parsed(editor):
    (error,) = editor.type("#a = " + "[" * 100_000)
    assert "nested in more than" in error["message"]
    assert editor.hover("#|a") is None and editor.completions("[[[|") == []


def test_changes_that_wait_are_checked_once(editor):
    editor.type(SOURCE)
    editor.send(*[editor.edit(f"opsmith.gradient @g of @op{i}") for i in range(5)])
    published = editor.receive()["params"]
    assert published["version"] == 6 and "'op4'" in published["diagnostics"][0]["message"]


def test_closing_a_file_clears_its_errors(editor):
    assert editor.type(LOOPING)
    editor.send({"method": "textDocument/didClose", "params": {"textDocument": {"uri": URI}}})
    assert editor.receive()["params"]["diagnostics"] == []
    assert editor.definitions("of @|root") == [] and editor.outline() == []


@pytest.mark.parametrize(
    "text",
    [SOURCE, SOURCE.replace("%x / 2", '(%x / { "'), SOURCE.replace("yield %w : f32\n  }", "\n")],
    ids=["valid", "garbled", "unclosed"],
)
def test_names_lead_to_their_definitions_and_back(editor, text):
    assert bool(editor.type(text)) == (text != SOURCE)
    assert editor.definitions("call @|scale(") == [(4, "@scale"), (8, "@scale")]
    assert editor.references("def @scale|") == [(9, "@scale")]
    assert editor.definitions("of |@both") == [(19, "@both")]
    assert editor.definitions("@both_|grad") == [(24, "@both_grad")]
    # The function and the op that are both named `half` are told apart.
    assert editor.definitions("= @ha|lf") == [(2, "@half")]
    assert editor.definitions("call @ha|lf") == editor.definitions("of @ha|lf") == [(12, "@half")]
    assert editor.references("func @|half") == [(6, "@half"), (26, "@half"), (26, "@half")]
    assert [line for line, _ in editor.references("call @|half", True)] == [12, 21, 25]
    assert editor.references("@|matmul") == [(22, "@matmul")]
    assert editor.definitions("not call @|scale") == editor.definitions("as @|half") == []


def test_hover_shows_signatures_and_docs(editor):
    editor.type(SOURCE + "opsmith.gradient @g of @blend")
    lines = SOURCE.splitlines()
    assert editor.hover("= @|half") == "\n".join(lines[:2])
    assert editor.hover("call @|scale(") == f"{lines[3]}\n{lines[4][:-2]}\n\n{lines[7][:-2]}"
    assert editor.hover("@|both_grad") == lines[23]
    assert editor.hover("@|sigmoid") == "opsmith.func @sigmoid(%x) = 1 / (1 + exp(-%x))"
    standard = editor.hover("@|matmul")
    assert standard.count("opsmith.def @matmul<") == 3 and "NumPy's matrix product" in standard
    assert editor.hover("@|blend") is None, "that standard op is private"


def test_a_name_of_the_file_hides_a_standard_one(editor):
    editor.type(SOURCE + "opsmith.func @sigmoid(%x) = %x")
    assert editor.definitions("@|sigmoid") == [(28, "@sigmoid")]
    assert editor.hover("@|sigmoid") == "opsmith.func @sigmoid(%x) = %x"


@pytest.mark.unsanitized
def test_a_standard_op_leads_to_its_installed_source(prefix):
    with started(prefix) as editor:
        assert editor.type(SOURCE) == []
        for name, file, count in [("matmul", "products", 3), ("sigmoid", "functions", 1)]:
            locations = editor.ask("definition", f"@|{name}")
            (path,) = {Path(unquote(each["uri"].removeprefix("file://"))) for each in locations}
            assert path.samefile(prefix / f"share/doc/opsmith/ops/{file}.mlir")
            found = [text_in(path.read_text(), each["range"]) for each in locations]
            assert found == [f"@{name}"] * count


def test_a_standard_op_leads_nowhere_in_a_build_folder(editor):
    editor.type(SOURCE)
    assert editor.definitions("@|matmul") == []


def test_values_in_explicit_ops(editor):
    editor.type(SOURCE)
    assert editor.definitions("mul %|v") == [(14, "%v")]
    assert editor.definitions("load %|x") == [(12, "%x")]
    assert editor.definitions("load %x[%|i]") == [(13, "%i")]
    assert editor.references("%|v = load", True) == [(14, "%v"), (15, "%v"), (15, "%v")]
    assert editor.references("= lo|ad") == [(15, "%v"), (15, "%v")]
    assert editor.hover("yield %|w") == "%w : f32"
    assert '"opsmith.load"(' in editor.hover("= lo|ad")
    assert editor.type(SOURCE + "opsmith.def @unfinished(")
    assert editor.definitions("mul %|v") == [(14, "%v")] and editor.hover("mul %|v") is None


def test_completion(editor):
    editor.type(SOURCE)
    assert sorted(editor.completions("mul |%v")) == ["%i", "%n", "%v", "%x", "%y"]
    assert "v" in editor.completions("mul %|v")
    assert {"load", "mul"} < set(editor.completions("%v = |load"))
    assert "inout" in editor.completions("private @half(%x: |f32")
    assert "opsmith" in editor.completions("|opsmith.func")
    editor.type(SOURCE + "opsmith.def @new() {\n  %v = @\n  call @")
    functions, ops = editor.completions("%v = @|\n"), editor.completions("@\n  call @|")
    assert {"half", "clamp", "sigmoid"} < set(functions) and "scale" not in functions
    assert {"scale", "both_grad", "matmul"} < set(ops) and len(ops) == len(set(ops))
    assert "blend" not in ops and "sigmoid" not in ops


def test_the_outline(editor):
    editor.type("module {\n" + SOURCE + "}")
    found = [(each["name"], each["range"]["end"]["line"]) for each in editor.outline()]
    names = ["half", "scale", "scale", "half", "both", "both_grad", "half_grad"]
    assert found == list(zip(names, [2, 7, 10, 18, 23, 24, 27], strict=True))


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["plain", "BOM"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"], ids=["LF", "CRLF", "CR"])
def test_positions(editor, mark, newline):
    lines = [
        'opsmith.def @f(%x: f32[]) -> (%y: f32[]) doc "é 😀 ∑" { call @g(%x) -> (%y) }',
        "// Größe 😀",
        'opsmith.def @g(%a: f32[]) -> (%b: f32[]) doc "😀😀" { call @fill(%b, 1) }',
    ]
    text = mark + newline.join(lines)
    assert editor.type(text) == []
    assert editor.definitions("call |@g") == editor.definitions("call @g|") == [(3, "@g")]
    assert editor.references("def @|g") == [(1, "@g")]
    assert editor.references("@f(%|x") == [(1, "%x")]
    assert editor.definitions("fill(|%b") == [(3, "%b")]
    assert editor.hover("call @|g").startswith(f"// Größe 😀{newline}opsmith.def @g(")
    for call, line in [("call @g", 1), ("call @fill", 3)]:
        (error,) = editor.type(text.replace(call, "call @lost"))
        assert editor.place(error["range"]) == (line, "call @lost")


def test_a_position_outside_the_text(editor):
    editor.type(LOOPING)
    for line, character, expected in [(7, 999, [(1, "@root")]), (999, 0, []), (-1, -1, [])]:
        position = {"line": line, "character": character}
        found = editor.request(
            "textDocument/definition", textDocument={"uri": URI}, position=position
        )
        assert editor.places(found) == expected


def test_a_printed_stage_is_no_source(editor):
    source = ROOT / "examples/tutorial.mlir"
    stage = output_of(OPSMITH, "compile", source, "--dtypes=f32", "--stop-after=loops")
    assert editor.type(stage) == []
    name = re.search(r"call (@[\w.]+)", stage)[1]
    ((line, _),) = editor.definitions(f"call |{name}(")
    assert "func.func" in lines_of(stage)[line - 1]
    (error,) = editor.type(stage.replace("arith.addi", "arith.addf", 1))
    assert "arith.addf" in lines_of(editor.text)[error["range"]["start"]["line"]]
