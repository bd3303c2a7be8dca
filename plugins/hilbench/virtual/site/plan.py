"""Works out which virtual boards stand in for the places of a labgrid file."""

import copy
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

import yaml
from labgrid import target_factory
from labgrid.driver import NetworkPowerDriver, SerialDriver, ShellDriver, SSHDriver, UBootDriver
from labgrid.strategy import Strategy

from hilbench.errors import InputError
from hilbench.lab.config.environment import open_environment
from hilbench.lab.config.targets import TargetConfig, read_models, read_targets
from hilbench.target.models import GENERIC, BoardModel
from hilbench.virtual import ros
from hilbench.virtual.resource import VirtualBoard
from hilbench.virtual.settings import OPTIONAL_TOOLS, VirtualSettings
from hilbench.virtual.site import firmware
from hilbench.virtual.vendors.images import IMAGES

_SERVED = (NetworkPowerDriver, SerialDriver, ShellDriver, SSHDriver, UBootDriver, Strategy)
_PASSWORD = "hilbench"


@dataclass(frozen=True)
class StandIn:
    place: str
    tags: Mapping[str, str]
    settings: VirtualSettings
    username: str
    password: str
    address: str | None
    """The one by which the file says that its peer reaches it."""


@dataclass
class SitePlan:
    boards: list[StandIn] = field(default_factory=list)
    host_addresses: list[str] = field(default_factory=list)
    lacks: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def write_pool(folder: Path) -> Path:
    drivers = {
        "NetworkPowerDriver": {"delay": 0.2},
        "SerialDriver": {},
        "BoardShellDriver": {"username": "root", "password": _PASSWORD, "login_timeout": 30},
        "SSHDriver": {},
    }
    features = sorted(VirtualBoard.derived_features({}))
    pool = {"features": features, "drivers": drivers, "options": {"tags": {"board": "virtual"}}}
    file = folder / "pool.yaml"
    file.write_text(
        yaml.safe_dump({"imports": ["hilbench.board.login"], "targets": {"pool": pool}}, sort_keys=False)
    )
    return file


def read_plan(file: str, pool_size: int) -> SitePlan:
    environment = open_environment(file)
    targets, models = read_targets(environment), read_models(environment)
    if environment.config.get_option("coordinator_address", "") not in ("", os.environ["LG_COORDINATOR"]):
        raise InputError(
            f"{file} sets 'coordinator_address', which would override the virtual lab's; remove it, and set"
            " LG_COORDINATOR for the real lab"
        )
    plan, boards, lacks = SitePlan(), dict[str, StandIn](), set[str]()
    for target in (targets[str(name)] for name in environment.config.get_targets()):
        resources, drivers = target_factory.normalize_config(copy.deepcopy(dict(target.config)))
        names = [str(each[0].get("name") or name) for name, each in resources.get("RemotePlace", {}).items()]
        if target.settings.tags:
            stem = re.sub(r"[^\w-]", "-", target.name, flags=re.ASCII)
            names = [f"{stem}-{number}" for number in range(1, pool_size + 1)]
        if not names:
            plan.left_out += [] if all(kind.startswith("Virtual") for kind in resources) else [target.name]
            continue
        try:
            _require_harmless(target, drivers)
            for name in names:
                board = boards.get(name) or _stand_in(name, target, drivers, models)
                boards[name] = replace(board, tags={**board.tags, **target.settings.tags})
            plan.host_addresses += filter(None, [_address(target.settings.host_address)])
        except InputError as error:
            raise InputError(f"{file}: target {target.name}: {error}") from None
        depends_on_host = target.features & {*ros.ADVICE, *OPTIONAL_TOOLS}
        lacks |= depends_on_host - VirtualBoard.derived_features({"ros": boards[names[0]].settings.ros})
    if not boards:
        raise InputError(
            f"{file} has no target with a RemotePlace or 'tags', so there is no place to stand in for;"
            " for virtual boards without a coordinator, run pytest with a file of VirtualBoard targets"
        )
    plan.boards, plan.lacks = list(boards.values()), sorted(lacks)
    return plan


def _require_harmless(target: TargetConfig, drivers: Mapping[str, Any]) -> None:
    """A command on this host could reach real equipment through USB."""
    for name in drivers:
        if not issubclass(target_factory.drivers.get(name, object), _SERVED):
            raise InputError(
                f"a virtual board has nothing for its {name}; it offers a NetworkPowerPort, a serial port"
                " and a NetworkService, so try a copy of the file with only the drivers for those"
            )
    for name, system in target.settings.systems.items():
        if system.install:
            raise InputError(
                f"the 'install' steps of {name} would really run; try a copy of the file without that system"
            )


def _stand_in(
    name: str, target: TargetConfig, drivers: Mapping[str, Any], models: Mapping[str, BoardModel]
) -> StandIn:
    def arguments(kind: type) -> dict[str, Any] | None:
        fitting = (each for key, each in drivers.items() if issubclass(target_factory.drivers[key], kind))
        return next((dict(instance[0]) for each in fitting for instance in each.values()), None)

    shell, ssh, options = arguments(ShellDriver) or {}, arguments(SSHDriver) or {}, target.settings
    console_user = str(shell.get("username", "root"))
    username = str(ssh.get("username") or console_user)
    # A console login without a password must not be asked for one.
    password = str(shell.get("password") or "") if shell else _PASSWORD
    passwords = {console_user: password, username: str(ssh.get("password") or password)}
    model = models.get(options.model or GENERIC, models[GENERIC])
    image = IMAGES.get(options.model or GENERIC)
    described = [options.systems[each] for each in options.system_names]
    files = firmware.logins(passwords, shell.get("prompt"))
    files |= firmware.systems(described, arguments(UBootDriver), model, image)
    has_ros = "ros2" in target.features
    settings = VirtualSettings(
        powered=arguments(NetworkPowerDriver) is None,
        model=options.model if image else None,
        files=files,
        ros=has_ros,
        shm_mib=512 if has_ros else 128,
    )
    return StandIn(name, options.tags, settings, username, password, _address(options.address))


def _address(text: str | None) -> str | None:
    try:
        return None if text is None else str(IPv4Address(text))
    except ValueError:
        raise InputError(f"the virtual lab resolves no names, so {text!r} must be an IPv4 address") from None
