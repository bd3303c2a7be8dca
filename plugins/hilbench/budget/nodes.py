"""Takes the values out of a YAML file's nodes, with errors that name the file and the line."""

import re
from collections.abc import Collection
from pathlib import Path

import yaml

from hilbench.errors import HilbenchError, InputError
from hilbench.measurement.spelling import suggest
from hilbench.measurement.text import decode
from hilbench.yaml_nodes import MAX_BYTES, OTHER_SPACES, compose, content_of, hint_for

MAX_TEXT = 500


class Document:
    def __init__(self, path: Path) -> None:
        self.name = _short_name(path)
        self._source = self._read(path)
        try:
            self.root = compose(self._source)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            problem = ", ".join(filter(None, (error.context, error.problem)))
            raise InputError(f"{self.name}:{line}: {problem}{self._hint(line)}") from None
        except yaml.reader.ReaderError as error:
            line = self._source.count("\n", 0, error.position) + 1
            raise InputError(f"{self.name}:{line}: has a control character; save it as plain text") from None
        except (ValueError, OverflowError) as error:  # the scanner's own, for an escape beyond Unicode
            raise InputError(f"{self.name}: is not YAML: {error}") from None

    def _read(self, path: Path) -> str:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                raise InputError(f"a budget file is at most {MAX_BYTES // 2**20} MiB; split it by folder")
            # YAML takes these for line ends, so the rest of a comment would become content.
            return re.sub(f"[\x85\u2028\u2029{OTHER_SPACES}]", " ", decode(data))
        except OSError as error:
            raise InputError(f"{self.name}: cannot be read: {error.strerror}") from None
        except HilbenchError as error:
            raise InputError(f"{self.name}: {error}") from None

    def _hint(self, line: int) -> str:
        text = content_of(self._source, line)
        if hint := hint_for(text):
            return hint
        if re.search(r"\[.*\w\[", text):
            return "; inside [...], put a limit that has brackets in quotes"
        return ""

    def origin(self, node: yaml.Node) -> str:
        return f"{self.name}:{node.start_mark.line + 1}"

    def error(self, node: yaml.Node, problem: str) -> InputError:
        return InputError(f"{self.origin(node)}: {problem}{self._hint(node.start_mark.line + 1)}")

    def text(self, node: yaml.Node, what: str) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self.error(node, f"{what} must be a single value; put it in quotes if it has ': ' in it")
        text: str = node.value.strip()
        if not text:
            raise self.error(node, f"{what} is empty")
        if len(node.value) > MAX_TEXT:
            raise self.error(node, f"{what} is longer than {MAX_TEXT} characters")
        return text

    def items(self, node: yaml.Node) -> list[yaml.Node]:
        """One value stands for a list of one."""
        return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]

    def mapping(
        self, node: yaml.Node, what: str, keys: Collection[str] | None = None
    ) -> dict[str, yaml.Node]:
        if not isinstance(node, yaml.MappingNode):
            raise self.error(node, f"{what} must be made of 'key: value' pairs")
        fields: dict[str, yaml.Node] = {}
        for key_node, value in node.value:
            key = self.text(key_node, "a key")
            if key in fields:
                raise self.error(key_node, f"duplicate key {key!r}; keep one, or start a new entry with '- '")
            if keys is not None and key not in keys:
                raise self.error(key_node, f"unknown key {key!r}; {suggest(key, keys)}")
            fields[key] = value
        return fields


def _short_name(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
