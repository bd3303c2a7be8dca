"""ROS 2 parameter files on the host, and which of their sections apply to a node."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from hilbench.errors import InputError
from hilbench.measurement.text import decode
from hilbench.yaml_nodes import MAX_NODES, require_within_limits

_KEY = "ros__parameters"


@dataclass(frozen=True)
class ParameterFile:
    name: str
    text: str
    sections: Mapping[str, frozenset[str]]
    """The parameters' names under each node name, which may have wildcards."""

    @classmethod
    def read(cls, path: Path) -> "ParameterFile":
        try:
            text = decode(path.read_bytes())
            # A long list of numbers is no threat, so a large file may have more values.
            require_within_limits(text, path, max(MAX_NODES, len(text)))
            # Only names matter here, and ROS 2 takes a key such as `on` as text.
            document = yaml.load(text, Loader=yaml.BaseLoader)
        except OSError as error:
            raise InputError(f"cannot read the parameter file {path}: {error.strerror}") from None
        except InputError:
            raise
        except (yaml.YAMLError, ValueError, OverflowError) as error:
            raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
        sections = dict(_sections(document, ""))
        if not sections:
            raise InputError(
                f"{path} sets no parameter; put them under a node's name, or /**, and then under {_KEY}"
                " with two underscores"
            )
        return cls(path.name, text, sections)

    def names_for(self, node: str) -> set[str]:
        """`node` is a full name, as in /robot/camera."""
        return {name for section, names in self.sections.items() if _matches(section, node) for name in names}

    def applies_to(self, node: str) -> bool:
        """A section for all nodes must not hide that the node's own has the wrong namespace."""
        namesakes = [each for each in self.sections if each.rpartition("/")[2] == node.rpartition("/")[2]]
        return any(_matches(section, node) for section in namesakes or self.sections)


def flat(parameters: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in parameters.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def overriding(files: list[ParameterFile], parameters: Mapping[str, Any]) -> str | None:
    """One more file, where needed: in ROS 2, a section that names its node can win over a later -p."""
    sections: dict[str, dict[str, dict[str, Any]]] = {}
    for file in files:
        for section, names in file.sections.items():
            for name in sorted(names & parameters.keys()):
                sections.setdefault(section, {_KEY: {}})[_KEY][name] = parameters[name]
    return json.dumps(sections, ensure_ascii=False) if sections else None


def _sections(tree: object, above: str) -> Iterator[tuple[str, frozenset[str]]]:
    for key, inner in tree.items() if isinstance(tree, dict) else ():
        if key != _KEY:
            yield from _sections(inner, f"{above.rstrip('/')}/{key.lstrip('/')}" if above else key)
        elif above and isinstance(inner, dict):
            yield above, frozenset(name for name, _ in flat(inner))


def _matches(section: str, node: str) -> bool:
    wildcards = {"**": r"(/\w+)*", "*": r"/\w+"}
    pattern = "".join(wildcards.get(token, f"/{re.escape(token)}") for token in section.strip("/").split("/"))
    return re.fullmatch(pattern, node) is not None
