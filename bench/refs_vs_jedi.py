"""Compare the calls that `depute refs` finds in a Python package with jedi's.

    pip install jedi
    pip install --no-deps --target /tmp/click click
    python3 bench/refs_vs_jedi.py /tmp/click

Python's `ast` lists every call in the package, and jedi says which definition each one
reaches. Every top-level function and class is then looked up with `depute refs`, by bare
name and as `module.name`, and every method as `Class.method`.
"""

import argparse
import ast
import json
import random
import shlex
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jedi  # type: ignore[import-untyped]

Line = tuple[str, int]


@dataclass
class Score:
    symbols: int = 0
    expected: int = 0
    reported: int = 0
    agreed: int = 0
    not_calls: int = 0

    def row(self, spelling: str) -> str:
        recall = self.agreed / max(self.expected, 1)
        precision = self.agreed / max(self.reported, 1)
        return (
            f"| {spelling} | {self.symbols} | {self.expected} | {self.reported} "
            f"| {recall:.1%} | {precision:.1%} | {self.not_calls} |"
        )


def callees(tree: ast.AST) -> Iterator[ast.Name | ast.Attribute]:
    """Yield each name that is called, or applied as a decorator."""
    for node in ast.walk(tree):
        called: list[ast.expr] = []
        if isinstance(node, ast.Call):
            called = [node.func]
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            called = node.decorator_list
        yield from (
            name for name in called if isinstance(name, ast.Name | ast.Attribute)
        )


def definitions(path: Path, tree: ast.Module) -> Iterator[tuple[str, str, int]]:
    """Yield (spelling, symbol, line) for functions, classes and methods."""
    module = path.parent.name if path.stem == "__init__" else path.stem
    functions = ast.FunctionDef | ast.AsyncFunctionDef
    for node in tree.body:
        if isinstance(node, functions | ast.ClassDef):
            yield "name", node.name, node.lineno
            yield "module.name", f"{module}.{node.name}", node.lineno
        if isinstance(node, ast.ClassDef):
            for item in node.body:
                if isinstance(item, functions) and not item.name.startswith("__"):
                    yield "Class.method", f"{node.name}.{item.name}", item.lineno


def ask_jedi(root: Path) -> tuple[dict[tuple[str, str], set[Line]], set[Line]]:
    """Return the calls of each (spelling, symbol), and every line that has a call."""
    project = jedi.Project(root)
    callers: dict[Line, set[Line]] = defaultdict(set)
    defined: list[tuple[str, str, Line]] = []
    call_lines: set[Line] = set()
    for path in sorted(root.rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        tree, lines = ast.parse(source), source.encode().splitlines()
        relative = str(path.relative_to(root))
        defined += [
            (how, name, (relative, line)) for how, name, line in definitions(path, tree)
        ]
        script = jedi.Script(source, path=path, project=project)
        for callee in callees(tree):
            line = callee.end_lineno or callee.lineno
            column = len(lines[line - 1][: callee.end_col_offset].decode()) - 1
            call_lines.add((relative, line))
            targets = script.goto(line, column, follow_imports=True)
            if any(target.type == "statement" for target in targets):
                targets += [
                    t for t in script.infer(line, column) if t.type != "instance"
                ]
            for target in targets:
                if target.module_path and target.module_path.is_relative_to(root):
                    place = (str(target.module_path.relative_to(root)), target.line)
                    callers[place].add((relative, line))
    calls: dict[tuple[str, str], set[Line]] = defaultdict(set)
    for spelling, symbol, place in defined:
        calls[spelling, symbol] |= callers[place]
    return calls, call_lines


def ask_depute(command: str, root: Path, symbol: str) -> set[Line]:
    argv = [*shlex.split(command), "refs", symbol, "--json", "-C", str(root)]
    rows = json.loads(subprocess.run(argv, capture_output=True, check=True).stdout)
    return {(row["path"], row["line"]) for row in rows if row["kind"] == "call"}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="the folder that holds the package")
    parser.add_argument("--command", default="depute", help="how to run depute")
    parser.add_argument("--verbose", action="store_true", help="list each disagreement")
    parser.add_argument("--sample", type=int, help="look up only this many symbols, seeded")
    args = parser.parse_args()
    root = args.folder.resolve()

    calls, call_lines = ask_jedi(root)
    scores: dict[str, Score] = defaultdict(Score)
    symbols = sorted(calls)
    random.Random(0).shuffle(symbols)
    for spelling, symbol in sorted(symbols[: args.sample]):
        expected = calls[spelling, symbol]
        reported = ask_depute(args.command, root, symbol)
        score = scores[spelling]
        score.symbols += 1
        score.expected += len(expected)
        score.reported += len(reported)
        score.agreed += len(expected & reported)
        score.not_calls += len(reported - call_lines)
        for path, line in sorted(expected ^ reported) if args.verbose else []:
            fault = "missed" if (path, line) in expected else "extra"
            print(f"{fault} {spelling} {symbol} {path}:{line}")

    print(
        "| spelling | symbols | jedi's calls | reported | recall | precision | not a call |"
    )
    print("| --- " * 7 + "|")
    for spelling, score in scores.items():
        print(score.row(spelling))


if __name__ == "__main__":
    main()
