"""YAML as nodes, within limits. Each YAML file that a user writes passes through here first."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import yaml

from hilbench.errors import InputError

MAX_BYTES = 2**20
MAX_DEPTH = 20
MAX_NODES = 100_000
MAX_CHARACTERS = 16 * MAX_BYTES
MAX_KEYS = 5000
"""In one mapping, since labgrid compares each key with every other."""

OTHER_SPACES = "\xa0\u3000"
"""A web page or a Chinese keyboard gives these. They look like spaces, but YAML takes them for letters."""

_LONGEST_LINE = 500
_TOO_DEEP = f"nested more than {MAX_DEPTH} deep"

if TYPE_CHECKING or not yaml.__with_libyaml__:
    from yaml import BaseLoader as _QuickestLoader
else:
    from yaml import CBaseLoader as _QuickestLoader


class _BeyondLimits(yaml.MarkedYAMLError):
    def __init__(self, problem: str, mark: Any = None) -> None:
        super().__init__(None, None, problem, mark)


class _ExactLoader(yaml.BaseLoader):
    """Refuses deep nesting, and aliases that expand to too much, as it goes."""

    def __init__(self, text: str, most_nodes: int) -> None:
        super().__init__(text)
        self._most_nodes = most_nodes
        self._depth = self._nodes = 0
        self._sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, before = self.peek_event(), self._nodes  # type: ignore[no-untyped-call]
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _BeyondLimits(_TOO_DEEP, event.start_mark)
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._nodes += 1
            self._sizes[id(node)] = self._nodes - before
        elif id(node) in self._sizes:
            self._nodes += self._sizes[id(node)]
        else:
            problem = f"*{event.anchor} is inside the value that it names, so the aliases expand without end"
            raise _BeyondLimits(problem, event.start_mark)
        if self._nodes > self._most_nodes:
            problem = f"more than {self._most_nodes} values once aliases are expanded"
            raise _BeyondLimits(problem, event.start_mark)
        return node


class _QuickLoader(_QuickestLoader):
    """For a file that is well within the limits. Its errors are not fit to show."""

    def __init__(self, text: str, most_nodes: int) -> None:
        super().__init__(text)
        self._depth = 0
        self._room = most_nodes

    def descend_resolver(self, current_node: Any, current_index: Any) -> None:
        self._depth += 1
        self._room -= 1
        if self._depth >= MAX_DEPTH or self._room < 0:
            raise yaml.YAMLError

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        # Unlike PyYAML, libyaml allows a ? within [...], and puts a missing value on the next line.
        if value is not None and (not value or "?" in value):
            raise yaml.YAMLError
        return ""


def compose(text: str, most_nodes: int = MAX_NODES) -> yaml.Node | None:
    """Each node knows its line, and each scalar stays the text that was written. Raises PyYAML's errors."""
    if not _is_disputed(text):
        with suppress(yaml.YAMLError):
            root = _QuickLoader(text, most_nodes).get_single_node()
            if root is None or "&" not in text or _expanded_size(root, {}, most_nodes) <= most_nodes:
                return root
    return _ExactLoader(text, most_nodes).get_single_node()


def require_within_limits(text: str, name: object, most_nodes: int = MAX_NODES) -> yaml.Node | None:
    """For a file that another loader reads next. Its other mistakes give None, and are left to that one."""
    try:
        root = compose(text, most_nodes)
        _check_expanded(root)
    except _BeyondLimits as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{name}:{line}: {error.problem}; simplify the file, or split it") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        return None
    return root


def keys_in(node: yaml.Node) -> Iterator[yaml.ScalarNode]:
    """At every depth. The node must be within the limits."""
    if isinstance(node, yaml.MappingNode):
        yield from (key for key, _ in node.value if isinstance(key, yaml.ScalarNode))
    for child in _children(node):
        yield from keys_in(child)


def content_of(source: str, line: int) -> str:
    """The start of that line, without its comment."""
    return "".join(source.split("\n")[line - 1 : line]).partition("#")[0][:_LONGEST_LINE]


def hint_for(text: str) -> str:
    """The end of a message about a line, if it has one of the usual slips."""
    if re.search("[：，｛｝]", text):
        return "; YAML needs the ASCII forms of : , { and }, and a space after the colon"
    if text.startswith("```"):
        return "; remove the Markdown fence"
    if "\t" in text:
        return "; use spaces, not tabs"
    if re.search(f"[{OTHER_SPACES}]", text):
        return "; replace the no-break or full-width spaces with plain ones"
    return ""


def _is_disputed(text: str) -> bool:
    """libyaml and PyYAML read these differently: a tab, a later BOM, a tag, a comment right after | or >."""
    patterns = (r"!(?<!\w!)(?!template )", r"#(?<=[-+|>0-9]#)")
    return "\t" in text or "\ufeff" in text[1:] or any(re.search(each, text) for each in patterns)


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [child for pair in node.value for child in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _expanded_size(node: yaml.Node, sizes: dict[int, int], most: int) -> int:
    if isinstance(node, yaml.ScalarNode):
        return 1
    if id(node) not in sizes:
        sizes[id(node)] = most  # stands for a node that contains itself
        sizes[id(node)] = min(most, sum([_expanded_size(each, sizes, most) for each in _children(node)])) + 1
    return sizes[id(node)]


def _check_expanded(root: yaml.Node | None) -> None:
    """What only shows with every alias followed."""
    characters, waiting = 0, [(root, 1)] if root else []
    while waiting:
        node, depth = waiting.pop()
        characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if depth > MAX_DEPTH:
            raise _BeyondLimits(f"{_TOO_DEEP} once aliases are expanded", node.start_mark)
        if characters > MAX_CHARACTERS:
            problem = f"more than {MAX_CHARACTERS // 2**20} MiB of text once aliases are expanded"
            raise _BeyondLimits(problem, node.start_mark)
        if isinstance(node, yaml.MappingNode) and len(node.value) > MAX_KEYS:
            raise _BeyondLimits(f"more than {MAX_KEYS} keys in one mapping", node.start_mark)
        waiting += [(child, depth + 1) for child in _children(node)]
