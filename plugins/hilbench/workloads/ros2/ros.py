"""The object behind the `ros` fixture."""

import hashlib
import secrets
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from hilbench.errors import BoardFault, InputError, InvalidMeasurement
from hilbench.payloads import payload
from hilbench.workloads.plan import Job
from hilbench.workloads.ros2 import middleware
from hilbench.workloads.ros2.deployment.installation import Installation, find_setup, read_installation
from hilbench.workloads.ros2.deployment.packages import Package, deploy, prebuilt_for
from hilbench.workloads.ros2.stage import Stage
from hilbench.workloads.ros2.variant import Variant
from hilbench.workloads.site import Completed, Site

PROBE = "hilbench_probe"
"""The package of the probe and the observer."""
# 0 is where a robot's own nodes live, and above 101 the ports of DDS meet Linux's ephemeral ones.
_DOMAINS = range(1, 102)
# The engine finds a job's processes by these.
_MARKS = ("HILBENCH_JOB", "HILBENCH_CHILD_OF", "HILBENCH_RUN")
_OPEN: dict[int, "Ros"] = {}


class Ros:
    """ROS 2 on one board, for one test. The `ros` fixture gives it."""

    def __init__(self, site: Site, *, peer_of: "Ros | None" = None) -> None:
        self.site = site
        self.domain: int = peer_of.domain if peer_of else secrets.choice(_DOMAINS)
        self.deployed: list[Package] = []
        self._is_peer = peer_of is not None
        self._written: set[str] = set()
        self._overlaid: Installation | None = None
        self._journal = f"{site.workdir}/ros2/shm-before"
        self._logs = f"{site.workdir}/ros2/log"
        self._staged = False
        self._boot_id = site.boot_id
        self._deployments: dict[str, Callable[[], Package]] = {}

    @staticmethod
    def of(site: Site) -> "Ros":
        """For a workload's `plan`."""
        if id(site) not in _OPEN:
            raise InputError("a ROS 2 workload needs the `ros` fixture; add it to the test's arguments")
        return _OPEN[id(site)]

    def __enter__(self) -> "Ros":
        _OPEN[id(self.site)] = self
        return self

    def __exit__(self, *_: object) -> None:
        _OPEN.pop(id(self.site), None)
        if "peer" in vars(self):
            self.peer.__exit__()
        if self._staged:
            with suppress(BoardFault):
                self._tidy_shared_memory("end")
                self.site.run(["rm", "-rf", self._logs], check=False)

    @cached_property
    def installation(self) -> Installation:
        """Raises InvalidMeasurement if the board has none."""
        return read_installation(self.site, find_setup(self.site))

    @cached_property
    def peer(self) -> "Ros":
        """ROS 2 on the board's peer, in the same domain."""
        return Ros(self.site.peer, peer_of=self)

    def deploy(
        self,
        source: str | Path,
        *,
        prebuilt: bool = False,
        packages: Sequence[str] = (),
        cmake_arguments: Sequence[str] = (),
    ) -> Package:
        """Builds a package or workspace on the board, and lays it over the installation for this test.

        `source` is a folder on the host, or the name of a package that comes with hilbench; the target's
        option `ros_prebuilt` may hold a build of that. With `prebuilt`, `source` is an install folder that
        was built for the board. `packages` selects some of a workspace's packages, with all that they depend
        on. `cmake_arguments` go to every package.
        """
        self._restore_after_reboot()
        again = partial(
            self.deploy, source, prebuilt=prebuilt, packages=packages, cmake_arguments=cmake_arguments
        )
        ours = payload("ros2") / str(source)
        is_ours = isinstance(source, str) and "/" not in source and (ours / "package.xml").is_file()
        root = (ours if is_ours else Path(source)).resolve()
        if is_ours and (built := prebuilt_for(self.site, root.name)):
            root, prebuilt = built, True
        package = deploy(
            self.site,
            self.installation,
            self._launcher,
            root,
            prebuilt=prebuilt,
            selection=packages,
            cmake_arguments=cmake_arguments,
        )
        self._deployments[package.prefix] = again
        if is_ours:
            package = replace(package, name=str(source))
        if package.prefix not in [top.prefix for top in self.deployed[-1:]]:
            self.deployed = [*(other for other in self.deployed if other.prefix != package.prefix), package]
            self._overlaid = None
        return package

    def executable(self, package: str, name: str) -> str:
        """Returns the path of the program that `ros2 run` would start for `package` and `name`."""
        prefix = self._environment().packages.get(package)
        if prefix is None:
            raise InvalidMeasurement(f"{self.site.name} has no package {package}; install or deploy it")
        path = f"{prefix}/lib/{package}/{name}"
        if self.site.run(["test", "-x", path], check=False).status:
            raise InvalidMeasurement(f"{package} has no program {name}: {self.site.name} lacks {path}")
        return path

    def stage(self, variant: Variant | None = None, *, networked: bool = False, processes: int = 2) -> Stage:
        """Readies the board for a variant, with the packages deployed so far.

        Traffic stays on the board unless `networked`. `processes` sizes the room needed in /dev/shm.
        """
        variant = variant or Variant()
        installation = self._environment()
        rmw = variant.rmw or installation.default_rmw
        if rmw not in installation.packages:
            raise InvalidMeasurement(
                f"the RMW {rmw} is not installed on {self.site.name}, which has"
                f" {', '.join(installation.rmws) or 'none'}; install it there"
            )
        needs = middleware.provide(variant, rmw, installation, networked=networked, processes=processes)
        self._require_room(needs.shared_memory, variant)
        variables: dict[str, str | None] = {
            "ROS_DOMAIN_ID": str(self.domain),
            **needs.environment(self.write),
        }
        variables |= {"LD_PRELOAD": variant.preload, **variant.env}
        launcher = self._launcher(installation)
        peer = self.site if self._is_peer else None
        return Stage(
            variant,
            rmw,
            installation.distro,
            {name: value for name, value in variables.items() if value is not None},
            [self._roudi(needs.roudi, launcher, peer)] if needs.roudi else [],
            launcher,
            self.write("process_monitor.sh", payload("ros2/board/process_monitor.sh").read_text()),
            peer,
            partial(self._loan_variables, variant, rmw, installation),
        )

    def run(self, command: str | Sequence[str], *, timeout: float = 60, check: bool = True) -> Completed:
        """Runs `command` in the test's ROS environment. See `Board.run` for `timeout` and `check`."""
        argv = ["sh", "-c", command] if isinstance(command, str) else command
        return self.site.run(self.stage().argv(argv), timeout=timeout, check=check)

    def write(self, name: str, text: str) -> str:
        """Puts a small text file on the board, and returns its path, which depends on the text."""
        self._restore_after_reboot()
        folder = f"{self.site.workdir}/ros2"
        path = f"{folder}/{hashlib.sha256(text.encode()).hexdigest()[:8]}-{name}"
        if path not in self._written:
            self.site.run(
                f"mkdir -p {shlex.quote(folder)} && printf %s {shlex.quote(text)} >{shlex.quote(path)}"
            )
            self._written.add(path)
        return path

    def _loan_variables(
        self, variant: Variant, rmw: str, installation: Installation
    ) -> dict[str, str | None]:
        offered = middleware.data_sharing(variant, rmw, installation).environment(self.write)
        return {name: variant.env.get(name, value) for name, value in offered.items()}

    def _restore_after_reboot(self) -> None:
        """Most boards clear /tmp as they boot."""
        if self._boot_id != self.site.boot_id:
            self._boot_id, self._staged, self._overlaid = self.site.boot_id, False, None
            self._written.clear()
            lost, self.deployed = self.deployed, []
            for package in lost:
                if self._deployments[package.prefix]().digest != package.digest:
                    raise InvalidMeasurement(
                        f"{self.site.name} was rebooted, and the files of {package.name} have changed since"
                        " they were deployed; deploy them after the reboot"
                    )

    def _environment(self) -> Installation:
        self._restore_after_reboot()
        if self._overlaid is None:
            prefixes = [package.prefix for package in self.deployed]
            base = self.installation
            self._overlaid = read_installation(self.site, base.setup, prefixes) if prefixes else base
        return self._overlaid

    def _launcher(self, installation: Installation) -> str:
        """Sourcing a setup script can take seconds, so jobs get its result instead."""
        variables = {**installation.environment, "LC_ALL": "C.UTF-8", "PYTHONUNBUFFERED": "1"}
        variables["ROS_LOG_DIR"] = self._logs
        words = [f'${{{mark}:+"{mark}=${mark}"}}' for mark in _MARKS]
        words += [shlex.quote(f"{name}={value}") for name, value in sorted(variables.items())]
        return self.write("clean.sh", f'exec env -i {" ".join(words)} "$@"\n')

    def _roudi(self, configuration: str, launcher: str, peer: Site | None) -> Job:
        if self.site.run(["sh", launcher, "sh", "-c", "command -v iox-roudi"], check=False).status:
            raise InvalidMeasurement(
                f"Cyclone DDS needs iox-roudi for shared memory; install iceoryx on {self.site.name}"
            )
        return Job(
            "roudi" if peer is None else "peer-roudi",
            ["sh", launcher, "iox-roudi", "-c", self.write("roudi.toml", configuration)],
            background=True,
            on=peer,
            ready="grep -q 'RouDi is ready for clients' stdout",
        )

    def _require_room(self, needed: int, variant: Variant) -> None:
        if self._staged and not needed:
            return
        self._staged = True
        free = self._tidy_shared_memory()
        if free < needed:
            raise InvalidMeasurement(
                f"/dev/shm on {self.site.name} is too small: {variant} needs {needed // middleware.MIB + 1}"
                f" MiB and {free // middleware.MIB} MiB are free. Enlarge it (mount -o remount,size=..."
                " /dev/shm), or lower the size or the depth"
            )

    def _tidy_shared_memory(self, *arguments: str) -> int:
        """Returns the free bytes."""
        script = self.write("shm.sh", payload("ros2/board/shm.sh").read_text())
        free = self.site.run(["sh", script, self._journal, *arguments], check=False).stdout.strip()
        return int(free) * 1024 if free.isdigit() else 0
