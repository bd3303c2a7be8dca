"""Kinds of board, as data, and telling which one is on the line."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import field_validator

from hilbench.errors import BoardFault, InputError
from hilbench.workloads.settings import Positive, Settings

GENERIC = "generic"


class BoardModel(Settings):
    """What hilbench knows about one kind of board."""

    device_tree: str | None = None
    """A regular expression for the device tree's model, or for one of its compatible strings."""
    baud: Positive = 115200
    """The baud rate of the console, for `--hil-serial`."""
    uboot_prompt: str | None = None
    """U-Boot's prompt, used if the `UBootDriver` gives none."""
    uboot_key: str | None = None
    """The key that stops autoboot, used if the `UBootDriver` gives none."""
    uboot_zero_delay: bool = False
    """U-Boot does not wait for the key, so hilbench sends the key from power-on."""
    uboot_menu: dict[str, str] = {}
    """For a line of a menu that U-Boot may show once it is stopped, the key that leads on to its prompt."""
    fiq_debugger: bool = True
    """The console may belong to a Rockchip kernel, which must never receive the letters `fiq`."""
    cpu_zone: str | None = None
    """The CPU's thermal zone, by its type or its folder's name."""
    throttle_celsius: float | None = None
    """The temperature at which the CPU throttles."""

    @field_validator("device_tree", "uboot_prompt")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise InputError(f"{pattern!r} is not a regular expression: {error}") from None
        return pattern

    def matches(self, names: Sequence[str]) -> bool:
        return self.device_tree is not None and any(re.search(self.device_tree, name) for name in names)


def load_models(overrides: Mapping[str, Any] | None = None) -> dict[str, BoardModel]:
    """The user's own come first, so that they win where two patterns match."""
    shipped = yaml.safe_load(Path(__file__).with_name("models.yaml").read_text(encoding="utf-8"))
    overrides = overrides or {}
    if not isinstance(overrides, Mapping) or not all(
        isinstance(each, Mapping) for each in overrides.values()
    ):
        raise InputError("'models' must map each model's name to its settings")
    models = {}
    for name in dict.fromkeys([*overrides, *shipped]):
        try:
            models[str(name)] = BoardModel(**{**shipped.get(name, {}), **overrides.get(name, {})})
        except InputError as error:
            raise InputError(f"model {name}: {error}") from None
    return models


def identify(
    board: str, claimed: str | None, device_tree: Sequence[str], models: Mapping[str, BoardModel]
) -> str:
    """Raises BoardFault for a claim that the device tree contradicts: the wrong budgets would apply."""
    detected = [name for name, model in models.items() if model.matches(device_tree)]
    if claimed is None:
        return detected[0] if detected else GENERIC
    is_checkable = bool(device_tree) and claimed in models and models[claimed].device_tree is not None
    if claimed not in detected and (detected or is_checkable):
        seen = f"{detected[0]} ({device_tree[0]!r})" if detected else repr(device_tree[0])
        raise BoardFault(
            f"the place file says that {board} is a {claimed}, but its device tree says {seen}; correct the"
            " option 'model', or that model's 'device_tree' under the file's 'options: models:'"
        )
    return claimed
