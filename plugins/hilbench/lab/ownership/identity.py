"""What a target physically is, however a file spells it. These are the keys of its host lock."""

import copy
import hashlib
import ipaddress
import os
import re
import socket
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import attr
from labgrid import target_factory
from labgrid.driver import QEMUDriver
from labgrid.resource import NetworkSerialPort, NetworkService, SerialPort

from hilbench.lab.config.targets import TargetConfig
from hilbench.lab.ownership.owner import host_boot_id, namespace
from hilbench.link.labgrid_types import LabgridTarget

Described = tuple[str, Mapping[str, Any]]
"""A resource's class and arguments."""


def resources_of(target: TargetConfig) -> list[Described]:
    resources, _ = target_factory.normalize_config(copy.deepcopy(target.config))
    return [(kind, arguments) for kind, named in resources.items() for (arguments,) in named.values()]


def is_private(target: TargetConfig) -> bool:
    """It is simulated by this process, so no other run can reach it."""
    resources, drivers = target_factory.normalize_config(copy.deepcopy(target.config))
    kinds = [*map(target_factory.resources.get, resources), *map(target_factory.drivers.get, drivers)]
    return any(kind.__module__.startswith("hilbench.virtual") for kind in kinds if kind) or (
        QEMUDriver in kinds and not keys_of(resources_of(target))
    )


def keys_of(resources: Iterable[Described]) -> frozenset[str]:
    return frozenset(key for kind, arguments in resources for key in _keys(kind, arguments))


def key_of_description(target: TargetConfig) -> str:
    """For a target whose resources say nothing that we understand."""
    described = repr([target.config.get("resources"), target.config.get("drivers")])
    return f"target {target.name} {hashlib.sha256(described.encode()).hexdigest()[:8]}"


def keys_once_running(target: LabgridTarget, boot_id: str) -> frozenset[str]:
    """Only the boot id shows that one file's serial port and another's address are the same board."""
    ports = [each for each in target.resources if isinstance(each, SerialPort) and each.port]
    keys = {_device(port.port) for port in ports}
    # Containers on this host share its kernel, but are as many boards as their owner says.
    return frozenset(keys if boot_id in ("", host_boot_id()) else {*keys, f"boot {boot_id}"})


def endpoints(host: str, port: object = None) -> Iterator[str]:
    """One for each address of the host."""
    name, _, interface = host.strip("[]").lower().partition("%")
    addresses = {name}
    with suppress(OSError, UnicodeError):
        addresses = {str(found[4][0]) for found in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)}
    for address in addresses:
        scope = f"%{interface}" if interface else ""
        with suppress(ValueError):
            parsed = ipaddress.ip_address(address)
            parsed = getattr(parsed, "ipv4_mapped", None) or parsed
            address = str(parsed)
            # Each network namespace has a loopback of its own, and each virtual lab a network.
            if parsed.is_loopback or not _has_default_route():
                scope += f" in {namespace('net')}"
        yield f"{address}{scope}" if port is None else f"{address}:{port}{scope}"


def _has_default_route() -> bool:
    routes = Path("/proc/self/net/route").read_text().splitlines()
    return any(route.split()[1:2] == ["00000000"] for route in routes)


def _keys(kind: str, arguments: Mapping[str, Any]) -> Iterator[str]:
    cls = target_factory.resources.get(kind, object)
    given = {field.name: field.default for field in attr.fields(cls)} if attr.has(cls) else {}
    given.update(arguments)
    extra = given.get("extra")
    # Behind each isolated exporter, a board may have the same address.
    via = f" via {extra.get('proxy')}" if isinstance(extra, dict) and extra.get("proxy_required") else ""
    if issubclass(cls, NetworkService):
        yield from (f"ssh {each}{via}" for each in endpoints(str(given["address"]), given["port"]))
    elif issubclass(cls, NetworkSerialPort) and given["port"]:
        yield from (f"tcp {each}{via}" for each in endpoints(str(given["host"]), given["port"]))
    elif issubclass(cls, SerialPort) and arguments.get("port"):
        yield _device(str(arguments["port"]))
    elif kind.endswith("PyVISADevice"):
        yield from _visa(f"{given['type']}::{given['url']}::INSTR")
    elif kind == "VisaInstrument":
        yield from _visa(str(given["address"]))
    elif isinstance(arguments.get("match"), Mapping) and arguments["match"]:
        yield "udev " + ",".join(f"{key}={value}" for key, value in sorted(arguments["match"].items()))


def _device(path: str) -> str:
    return f"serial {os.path.realpath(path)}"


def _visa(address: str) -> Iterator[str]:
    interface, *rest = address.split("::")
    if interface.upper().startswith("ASRL") and interface[4:].startswith("/"):
        yield _device(interface[4:])
    elif match := re.match(r"(?i)TCPIP\d*::(\[[^]]+\]|[^:]+)(?:::(\d+)::SOCKET|::(gpib[^:]*))?", address):
        # One instrument answers over VXI-11, HiSLIP and SCPI's own port. A gateway has others behind it.
        behind = match[3] or (match[2] if match[2] != "5025" else None)
        yield from (f"visa {each}" for each in endpoints(match[1], behind))
    else:
        fields = [_number(field) for field in rest if field.upper() != "INSTR"]
        yield "visa " + "::".join([re.sub(r"(?<=\D)0$", "", interface), *fields]).upper()


def _number(field: str) -> str:
    """USB ids are written in hexadecimal or in decimal."""
    return str(int(field, 16)) if re.fullmatch(r"(?i)0x[0-9a-f]+", field) else field
