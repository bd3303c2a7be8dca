"""Rules for the whole package, which keep it easy to find one's way in."""

import ast
from collections import Counter, defaultdict
from functools import cache

import pytest

from support.project import CHECKOUT

PACKAGE = CHECKOUT / "plugins/hilbench"
SEQUENCES = ast.List | ast.ListComp | ast.Tuple | ast.JoinedStr
TESTS = {"bool", "any", "all", "isinstance", "startswith", "endswith", "exists", "supports"}


@cache
def nodes():
    return [
        (path.relative_to(PACKAGE), node)
        for path in sorted(PACKAGE.rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    ]


def name_of(node):
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "id", None) or getattr(node, "attr", "")


def bool_names(found):
    """Fields, arguments and functions that are declared as bool, and never as int."""
    types = defaultdict(set)
    for node in found:
        match node:
            case ast.AnnAssign(target=target, annotation=annotation):
                types[name_of(target)].add(name_of(annotation))
            case ast.arg(arg=name, annotation=annotation) | ast.FunctionDef(name=name, returns=annotation):
                types[name].add(name_of(annotation))
    return {name for name, kinds in types.items() if "bool" in kinds and "int" not in kinds}


def is_condition(node, names):
    match node:
        case ast.Compare() | ast.UnaryOp(op=ast.Not()):
            return True
        case ast.BoolOp(values=values):
            return any(is_condition(value, names) for value in values)
    return name_of(node) in TESTS or name_of(node) in names or name_of(node).startswith(("is_", "has_"))


def is_multiplied_by_bool(node, names):
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
        return False
    for one, other in ((node.left, node.right), (node.right, node.left)):
        is_text = isinstance(one, ast.Constant) and isinstance(one.value, str | bytes)
        if (is_text or isinstance(one, SEQUENCES)) and is_condition(other, names):
            return True
    return False


def test_no_class_name_is_defined_twice():
    files = defaultdict(list)
    for path, node in nodes():
        if isinstance(node, ast.ClassDef):
            files[node.name].append(str(path))
    assert files
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}


def test_no_folder_has_more_than_20_source_files():
    sizes = Counter(str(path.parent.relative_to(PACKAGE)) for path in PACKAGE.rglob("*.py"))
    assert sizes
    assert {folder: size for folder, size in sizes.items() if size > 20} == {}


def test_no_string_or_list_is_multiplied_by_a_bool():
    names = bool_names(node for _, node in nodes())
    found = [f"{path}:{node.lineno}" for path, node in nodes() if is_multiplied_by_bool(node, names)]
    assert found == [], "write the condition with `if`"


@pytest.mark.parametrize(
    ("expression", "is_found"),
    [
        ("'s' * (count > 1)", True),
        ("(not done) * [word]", True),
        ("f'{a}' * bool(a)", True),
        ("('a',) * (a and is_ready)", True),
        ("' (virtual)' * board.virtual", True),
        ("'?' * len(names)", False),
        ("[0] * (count or 1)", False),
    ],
)
def test_a_multiplied_bool_is_told_from_a_count(expression, is_found):
    names = bool_names(ast.walk(ast.parse("virtual: bool\ncount: int")))
    assert is_multiplied_by_bool(ast.parse(expression, mode="eval").body, names) == is_found
