"""Reads a labgrid environment for its boards, without building or touching any of them."""

import copy
import os
from collections import UserString
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from labgrid import target_factory
from labgrid.driver import BareboxDriver, UBootDriver
from labgrid.exceptions import InvalidConfigError
from labgrid.protocol import CommandProtocol

from hilbench.errors import InputError
from hilbench.lab.config.roles import instrument_roles, monitor_roles
from hilbench.link.labgrid_types import LabgridEnvironment
from hilbench.target.building import entries
from hilbench.target.models import BoardModel, load_models
from hilbench.target.options import Options
from hilbench.target.passwords import found_in, protect
from hilbench.workloads.interrupts.responder import INSTALLED

HOST = "host"
MAX_SLOTS = 1000
FEATURES = frozenset(
    {
        "peer",
        "generator",
        "meter",
        "power_meter",
        "irq",
        "iperf3",
        "oslat",
        "perf",
        "stress-ng",
        "tcmalloc",
        "jemalloc",
    }
    | {"ros2", "ros2-peer", "ros2cli", "rclpy", "rclcpp", "launch_testing", "performance_test"}
    | {"fastdds", "cyclonedds", "iceoryx", "ros1", "rosbag2"}
)
"""Those that hilbench derives or its board suite needs. A lab may add any others."""
LACKS_VARIABLE = "HILBENCH_VIRTUAL_LACKS"
"""Features that an environment lists, and the virtual lab that stands in for it does not have."""


@dataclass(frozen=True)
class TargetConfig:
    """One labgrid target, or one slot of a target that names tags."""

    name: str
    pool: str
    """What test ids and budgets call it. A lone target is a pool of one, under its own name."""
    config: Mapping[str, Any]
    """A private copy: building a target eats the bindings in labgrid's own."""
    options: Mapping[str, object]
    settings: Options
    """Those of the options that are ours."""
    features: frozenset[str]
    """Its features, and the file's."""
    is_board: bool
    remote_name: str | None = None
    """What its RemotePlace names."""
    instruments: Mapping[str, str] = field(default_factory=dict)
    """The target that it names for each role."""
    own_monitors: frozenset[str] = frozenset()
    """The other roles that its own drivers fill."""

    @property
    def neighbours(self) -> Mapping[str, str]:
        """The same, and its peer."""
        return (
            self.instruments
            if self.settings.peer is None
            else {"peer": self.settings.peer, **self.instruments}
        )


def read_targets(
    environment: LabgridEnvironment,
    overrides: Mapping[str, object] | None = None,
    count: Callable[[TargetConfig], int] = lambda target: target.settings.slots or 1,
) -> dict[str, TargetConfig]:
    """`overrides` are options from the command line, for every target. `count` gives a tag pool its slots."""
    data, path = environment.config.data, environment.config_file
    described = data.get("targets") if isinstance(data, dict) else None
    if not isinstance(described, dict) or not described:
        raise InputError(f"{path} has no targets; describe each board under 'targets:'")
    protect(found_in(data))
    targets, roles = {}, instrument_roles().keys()
    for name, config in described.items():
        try:
            options = {**_plain(config.get("options") or {}), **(overrides or {})}
            _resolve_paths(options, environment.config.resolve_path)
            targets[str(name)] = _read_target(
                str(name), copy.deepcopy(config), options, _features(data), roles
            )
        except (InputError, InvalidConfigError) as error:
            raise InputError(f"{path}: target {name}: {getattr(error, 'msg', error)}") from None
        except (AttributeError, TypeError):
            raise InputError(
                f"{path}: target {name} is not laid out as labgrid expects; write '{{}}' after a driver or"
                " resource that has no settings"
            ) from None
    for target in targets.values():
        for role, named in target.neighbours.items():
            others = [name for name in targets if name != target.name]
            if role == "peer":
                others.append(HOST)
            if named not in others:
                raise InputError(
                    f"{path}: the {role} of {target.name} cannot be {named!r};"
                    f" choose from {', '.join(others)}"
                )
    read_models(environment)
    _require_uniform_pools(path, targets)
    return {slot.name: slot for target in targets.values() for slot in _expand(target, count)}


def slots_of(targets: Mapping[str, TargetConfig], pool: str) -> list[TargetConfig]:
    """One for each board of the pool that may be locked at once. A slot's own name gives that slot alone."""
    boards = [target for target in targets.values() if target.is_board]
    return [target for target in boards if target.pool == pool] or [p for p in boards if p.name == pool]


def _expand(target: TargetConfig, count: Callable[[TargetConfig], int]) -> list[TargetConfig]:
    """The first slot keeps the target's name, so that another target can name it as its peer."""
    more = range(2, count(target) + 1) if target.settings.tags and target.is_board else ()
    return [target, *(replace(target, name=f"{target.name}#{number}") for number in more)]


def _require_uniform_pools(path: str, targets: Mapping[str, TargetConfig]) -> None:
    """A test is selected for a pool before anyone knows which of its boards will run it."""
    firsts: dict[str, TargetConfig] = {}
    for target in targets.values():
        if target.pool in targets and targets[target.pool].pool != target.pool:
            raise InputError(f"{path}: the pool of {target.name} has the name of a target outside it")
        first = firsts.setdefault(target.pool, target)
        differences = {
            "model": target.settings.model != first.settings.model,
            "systems": target.settings.system_names != first.settings.system_names,
            f"features ({', '.join(sorted(target.features ^ first.features))})": target.features
            != first.features,
        }
        if differing := [what for what, differs in differences.items() if differs]:
            raise InputError(
                f"{path}: {first.name} and {target.name} of the pool {target.pool} differ in"
                f" {' and '.join(differing)}; a pool's boards must be alike"
            )


def _read_target(
    name: str,
    config: dict[str, Any],
    options: dict[str, Any],
    shared_features: set[str],
    roles: Collection[str],
) -> TargetConfig:
    resources, drivers = target_factory.normalize_config(copy.deepcopy(config))
    settings = Options(**options)
    if (settings.slots or 0) > MAX_SLOTS:
        raise InputError(f"'slots' is at most {MAX_SLOTS}; give the number of places that have its tags")
    if "tag" in options and not resources:
        raise InputError("there is no option 'tag'; use tags")
    features = shared_features | _features(config) | ({"peer", "irq", *roles} & options.keys())
    for kind, instances in resources.items():
        # A resource that depends on this host, as a virtual board does, works out what it has.
        derive = getattr(target_factory.resources.get(kind), "derived_features", None)
        for (arguments,) in instances.values() if derive else ():
            features |= derive(arguments)  # type: ignore[misc]
    reaches_shell = "RemotePlace" in resources or bool(settings.tags) or any(map(_may_reach_shell, drivers))
    is_board = reaches_shell if settings.board is None else settings.board
    registered = filter(None, map(target_factory.drivers.get, drivers if is_board else ()))
    own_monitors = frozenset(monitor_roles(registered) - options.keys())
    features |= own_monitors
    features -= set(os.environ.get(LACKS_VARIABLE, "").split(","))
    remote = [str(each or "") for each in resources.get("RemotePlace", ())]
    if len(remote) > 1 or (remote == [""] and not settings.tags):
        raise InputError("give it one RemotePlace, with a 'name', or else the option 'tags'")
    if settings.tags and remote not in ([], [""]):
        raise InputError("it names both a RemotePlace and 'tags'; keep one of them")
    pool, remote_name = settings.pool or name, next(iter(remote), None)
    instruments = {role: options[role] for role in roles if options.get(role) is not None}
    return TargetConfig(
        name,
        pool,
        config,
        options,
        settings,
        frozenset(features),
        is_board,
        remote_name,
        instruments,
        own_monitors,
    )


def config_at(target: TargetConfig, remote_name: str) -> dict[str, Any]:
    """The target's description, for the coordinator's place that it was given."""
    config = copy.deepcopy(dict(target.config))
    own = [
        {"cls": kind, "name": name, **arguments}
        for kind, name, arguments in entries(config, "resources")
        if kind != "RemotePlace"
    ]
    return {**config, "resources": [{"cls": "RemotePlace", "name": remote_name}, *own]}


def choose_boards(
    source: str, targets: Mapping[str, TargetConfig], wanted: Sequence[str], systems: Sequence[str] = ()
) -> list[str]:
    """Pools. Raises InputError rather than return none, and for a board or system that is not there."""
    boards = list(dict.fromkeys(target.pool for target in targets.values() if target.is_board))
    if not boards:
        raise InputError(
            f"{source} has no board: give a target an SSHDriver, a ShellDriver or a RemotePlace,"
            " and leave out 'board: false'"
        )
    for name in wanted:
        if not slots_of(targets, name):
            raise InputError(f"--hil-board {name}: {source} has no such board; it has {', '.join(boards)}")
    chosen = [name for name in boards if chosen_slots(targets, name, wanted)]
    known = dict.fromkeys(
        each for name in chosen for each in slots_of(targets, name)[0].settings.system_names
    )
    for system in systems:
        if system not in known:
            raise InputError(
                f"--hil-system {system}: no board has it; they have {', '.join(known) or 'none'}"
            )
    return chosen


def chosen_slots(targets: Mapping[str, TargetConfig], pool: str, wanted: Sequence[str]) -> list[TargetConfig]:
    """--hil-board names a whole pool, or single targets of it."""
    return [slot for slot in slots_of(targets, pool) if not wanted or pool in wanted or slot.name in wanted]


def read_models(environment: LabgridEnvironment) -> dict[str, BoardModel]:
    try:
        return load_models(_plain(environment.config.data.get("options") or {}).get("models"))
    except InputError as error:
        raise InputError(f"{environment.config_file}: {error}") from None


def _resolve_paths(options: dict[str, Any], resolve: Callable[[str], str]) -> None:
    """Files on the host are named relative to the place file."""
    for section, key in ((options, "bundle"), (options, "ros_prebuilt"), (options.get("irq"), "module")):
        if isinstance(section, dict) and isinstance(section.get(key), str) and section[key] != INSTALLED:
            section[key] = resolve(section[key])


def _plain(value: Any) -> Any:
    """labgrid reads a block of text as a UserString."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return str(value) if isinstance(value, UserString) else value


def _features(section: Mapping[str, Any]) -> set[str]:
    features = section.get("features") or ()
    if isinstance(features, str):
        raise InputError(f"'features' must be a list: write [{features}]")
    return set(map(str, features))


def _may_reach_shell(driver_name: str) -> bool:
    """An unknown driver counts, so that a typing error is reported rather than its board left out."""
    driver = target_factory.drivers.get(driver_name)
    return driver is None or (
        issubclass(driver, CommandProtocol) and not issubclass(driver, BareboxDriver | UBootDriver)
    )
