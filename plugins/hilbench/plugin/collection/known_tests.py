"""Which tests exist under a folder. It reads the source, since a run may collect only some of them."""

import ast
import os
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from hilbench.budget.files import FILE_NAME

_WORD = re.compile(rb"[\w\x80-\xff]+")


def defined_under(folder: Path, tests: Collection[str]) -> set[str]:
    """Those of the names, each `function` or `Class::function`, that the folder's budget file could serve."""
    words = {word.encode() for test in tests for word in test.split("::")}
    nodes = [node for module in _modules(folder, words) for node in ast.walk(module)]
    everywhere = set(map(_defined_name, nodes))
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]

    def exists(test: str) -> bool:
        *owners, function = test.split("::")
        if not owners:
            return function in everywhere
        return set(owners) <= everywhere and any(
            function in (everywhere if each.bases else map(_defined_name, ast.walk(each)))
            for each in classes
            if each.name == owners[-1]
        )

    return set(filter(exists, tests))


def _modules(folder: Path, words: set[bytes]) -> Iterator[ast.Module]:
    """Only those that have one of the words. A folder with its own budget file is left out."""
    for parent, folders, files in os.walk(folder) if words else ():
        if FILE_NAME in files and Path(parent) != folder:
            folders.clear()
            continue
        folders[:] = [name for name in folders if name[0] != "." and name != "site-packages"]
        for path in (Path(parent, name) for name in files if name.endswith(".py")):
            module = None
            with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                source = path.read_bytes()
                module = None if words.isdisjoint(_WORD.findall(source)) else ast.parse(source)
            if module is not None:
                yield module


def _defined_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return node.name
    if isinstance(node, ast.alias):
        return node.asname or node.name
    return node.id if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) else None
