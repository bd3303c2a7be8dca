"""The object behind the `board` fixture: a machine with a POSIX shell. The host is one too, as a peer."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from hilbench.board import commands, programs, reboot, scripts
from hilbench.board.journal import Journal
from hilbench.board.repeating import Repeating
from hilbench.board.requests import (
    CheapestRequest,
    ComparisonRequest,
    HighestRequest,
    MeasurementRequest,
    check_arguments,
    check_name,
)
from hilbench.board.result import ComparisonResult, Result, SearchResult
from hilbench.board.survey import Surveyor
from hilbench.board.thermal import CpuZone, WatchedZones, cpu_zone, watched_zones
from hilbench.board.tuning import Tuner, Tuning
from hilbench.errors import BoardFault, HilbenchError, InputError
from hilbench.link import transfer
from hilbench.link.protocol import CommandTimeout, Link, LinkLost
from hilbench.measurement.record import Fingerprint
from hilbench.target.access import Access, HostAccess
from hilbench.target.connection import Connection
from hilbench.target.models import GENERIC, BoardModel, identify
from hilbench.target.options import Options
from hilbench.workloads.base import HostWorkload, Load, Workload
from hilbench.workloads.boot.trace import BootTrace
from hilbench.workloads.instruments import Meter, Monitoring, Stimulus
from hilbench.workloads.site import Completed, Tool


class Neighbours(NamedTuple):
    """Ways to get at what a board is wired to."""

    peer: Callable[[], "Board"]
    generator: Callable[[], Stimulus]
    meter: Callable[[], Meter]
    instrument: Callable[[str], Any] | None = None
    monitors: Callable[["Board"], Iterator[Monitoring]] = lambda board: iter(())
    switch_system: Callable[[str], None] | None = None


class Runner(Protocol):
    """Whoever carries a board's measurements out."""

    def measure(self, board: "Board", request: MeasurementRequest) -> Result: ...

    def record(
        self, board: "Board", figures: Mapping[str, object], units: Mapping[str, str], name: str | None
    ) -> Result: ...

    def compare(self, board: "Board", request: ComparisonRequest) -> ComparisonResult: ...

    def search(self, board: "Board", request: HighestRequest | CheapestRequest) -> SearchResult: ...

    def failed(self, error: Exception) -> None:
        """A measurement or a tuning did not happen."""

    def prepared(self, board: "Board") -> None:
        """It is up, and ready for a test."""


class Board(Repeating):
    """A booted target with a shell. The `board` fixture gives it."""

    def __init__(
        self,
        name: str,
        options: Mapping[str, object],
        access: Access,
        neighbours: Neighbours,
        models: Mapping[str, BoardModel],
        runner: Runner,
    ) -> None:
        self.name = name
        self.options = options
        self.settings = Options(**options)  # type: ignore[arg-type]
        self.access = access
        self.fingerprint = Fingerprint(name=name, model=self.settings.model, os=self.settings.os)
        self.workdir = ""
        self.is_root = False
        """Its commands run with root's id."""
        self.virtual_advice = ""
        self.booted_as: str | None = None
        """What `remember_boot` was told in this boot, by this run or an earlier one."""
        self.cpu_zone: CpuZone | None = None
        self.thermal_zones = WatchedZones()
        self.tools: dict[str, Tool] = {}
        self.journal = Journal(self, is_shared=isinstance(access, HostAccess))
        self.tuner = Tuner(self, self.journal)
        self.spent_folders: dict[str, int | None] = {}
        """Kept windows that wait to be removed, each folder with the first window that the host lacks."""
        self.has_measured = False
        self._has_jobs = False
        self._runner = runner
        self._unentered: list[AbstractContextManager[None]] = []
        self._neighbours = neighbours
        self._models = models
        self._surveyor = Surveyor(name, self.settings.workdir)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    @property
    def cpus(self) -> tuple[int, ...]:
        """The CPUs that are online."""
        return self.fingerprint.cpus

    @property
    def memory(self) -> int:
        """Total memory in bytes."""
        return self.fingerprint.memory

    @property
    def boot_id(self) -> str:
        self._follow_power_cycle()
        return self.fingerprint.boot_id

    @property
    def address(self) -> str:
        """Where other boards reach this one."""
        address = self.settings.address or self.access.address
        if address is None:
            raise InputError(
                f"the address of {self.name} is not known; add the option 'address' to its target"
            )
        return address

    @property
    def peer(self) -> "Board":
        """The target that the option `peer` names, booted, or the host."""
        return self._neighbours.peer()

    @property
    def generator(self) -> Stimulus:
        return self._neighbours.generator()

    @property
    def meter(self) -> Meter:
        return self._neighbours.meter()

    def instrument(self, role: str) -> Any:
        """Returns the active labgrid driver of the instrument that the target's option `role` names."""
        if self._neighbours.instrument is None:
            raise InputError(f"{self.name} has no {role}; name its target in the option '{role}'")
        return self._neighbours.instrument(role)

    def start_monitors(self) -> Iterator[Monitoring]:
        """For one measurement: the instruments that watch them all, such as a power meter."""
        return self._neighbours.monitors(self)

    @property
    def pin_volts(self) -> float:
        if self.settings.pin_volts is None:
            raise InputError(f"add the option 'pin_volts' to {self.name}: the logic level of its pins")
        return self.settings.pin_volts

    @property
    def connection(self) -> Connection:
        if not isinstance(self.access, Connection):
            raise InputError(f"{self.name} is the machine that runs pytest, and has no labgrid target")
        return self.access

    @property
    def target(self) -> Any:
        """The labgrid target, for its other drivers. A recovery resets them."""
        return self.connection.target_drivers.target

    @property
    def link(self) -> Link:
        self._follow_power_cycle()
        return self.access.link

    @property
    def scripts(self) -> str:
        return f"{self.workdir}/{scripts.folder_name()}"

    @property
    def model(self) -> BoardModel:
        return self._models.get(self.fingerprint.model or GENERIC) or self._models[GENERIC]

    @property
    def cool_timeout(self) -> int:
        return self.settings.cool_timeout

    @property
    def privilege_advice(self) -> str:
        """The end of a message about something that only root may do."""
        return f"; {self.access.unprivileged}" if self.access.unprivileged else ""

    @property
    def kernel_log_advice(self) -> str:
        """For a board whose kernel log cannot be read."""
        if self.is_root:
            return "install dmesg, or in a container grant CAP_SYSLOG"
        return self.access.unprivileged or "log in as root or with sudo"

    def script(self, name: str, *arguments: str) -> str:
        """The command line for one of the board-side scripts."""
        return shlex.join(["sh", f"{self.scripts}/{name}", *arguments])

    def prepare(self) -> None:
        """Boots or recovers the board if need be, and reads its facts."""
        self._unentered.clear()
        self.access.bring_up()
        try:
            self.survey()
        except (LinkLost, CommandTimeout):
            with suppress(BoardFault):
                self.access.relink(0)
            self.access.bring_up()
            try:
                self.survey()
            except BoardFault:
                self.access.mark_for_recovery()
                raise
        self._runner.prepared(self)

    def survey(self) -> None:
        """Reads its facts, and undoes what its journal still holds."""
        facts = self._surveyor.survey(self.link)
        if facts.fingerprint["boot_id"] != self.fingerprint.boot_id:
            self.tools.clear()
        self.is_root = facts.is_root
        self.workdir = facts.workdir
        self.virtual_advice = facts.virtual_advice
        self.booted_as = facts.booted_as
        self.fingerprint = self.fingerprint.model_copy(
            update={**facts.fingerprint, "place": self.access.place}
        )
        model = identify(self.name, self.settings.model, facts.device_tree, self._models)
        self.fingerprint = self.fingerprint.model_copy(update={"model": model})
        self.cpu_zone = cpu_zone(facts.thermal_files, self.model)
        self.thermal_zones = watched_zones(facts.thermal_files, self.settings.thermal_zones)
        self.journal.catch_up(facts.journal_folders, facts.journal_entries)

    def measure(
        self,
        workload: Workload,
        *,
        load: Load | Sequence[Load] | None = None,
        name: str | None = None,
        window: str | None = None,
        stop_on: str | None = None,
    ) -> Result:
        """Runs `workload` on the board, beside `load` if one is given, and returns the result.

        Raises InvalidMeasurement unless the board was measured as asked. `name` tells a test's measurements
        apart in budget files, relative limits and reports.

        A long measurement runs in windows. `window` is their greatest length, such as "5 min". With a limit
        in `stop_on`, such as "latency.max < 200 us", the measurement ends as soon as that limit is broken,
        and raises BudgetExceeded.
        """
        __tracebackhide__ = True
        with self._reporting_failure():
            request = MeasurementRequest(
                workload, check_arguments(workload, load, name), name, window, stop_on
            )
            self._require_tuned()
            self._follow_power_cycle()
            # A power cycle in the middle of a job is a fault, whoever made it.
            self._has_jobs = not isinstance(workload, HostWorkload)
            try:
                result = self._runner.measure(self, request)
            finally:
                self._has_jobs = False
        self.has_measured = True
        return result

    def record(
        self,
        figures: Mapping[str, object],
        *,
        units: Mapping[str, str] | None = None,
        name: str | None = None,
    ) -> Result:
        """Turns `figures` that the test measured itself into a result.

        An example is `{"power.mean": "3.2 W", "wake": ["4.1 ms", "4.3 ms"]}`, where a list is samples.
        `units` gives the unit of each bare number. `name` is as for `measure`. Raises InvalidMeasurement for
        a value that is not a figure. Every output says that hilbench did not measure these figures.
        """
        __tracebackhide__ = True
        with self._reporting_failure():
            check_name(name)
            self._require_tuned()
            return self._runner.record(self, figures, units or {}, name)

    def run(self, command: str | Sequence[str], *, timeout: float = 60, check: bool = True) -> Completed:
        """Runs `command`, and returns an object with its `status`, `stdout` and `stderr`.

        The command is shell text, or an argument list that is quoted for you. Raises CommandFailed for a
        status other than 0, unless `check` is off. After `timeout` seconds the command is killed with all
        that it started.
        """
        return commands.run(self, command, timeout=timeout, check=check)

    def reboot(self, *, power: bool = False) -> None:
        """Reboots the board by its own `reboot` command, or with `power` by its power switch.

        The board comes back on the same system, with its services started, and tuned as it was. Raises
        InvalidMeasurement if it does not.
        """
        __tracebackhide__ = True
        with self._reporting_failure(), self.rebooting(BootTrace(), power=power):
            pass

    def switch_system(self, name: str) -> None:
        """Boots the target's system `name`, unless it runs already. Raises InvalidMeasurement if that fails.

        The board is set up and tuned again, and stays on that system for the rest of the test.
        """
        __tracebackhide__ = True
        with self._reporting_failure():
            systems = self.settings.systems
            if name not in systems or self._neighbours.switch_system is None:
                remedy = f"choose from {', '.join(systems)}" if systems else "list it under its `systems`"
                raise InputError(f"{self.name} has no system {name!r}; {remedy}")
            if name == self.fingerprint.os:
                return
            if not self.tuner.can_pause:
                raise InputError("switch the system outside `with board.journalled(...)`, not within it")
            self.tuner.pause()
            self._neighbours.switch_system(name)
            self.tuner.resume()

    def rebooting(self, trace: BootTrace, *, power: bool) -> AbstractContextManager[None]:
        """For `Boot`: the block runs straight after the login."""
        return reboot.rebooting(self, trace, power=power)

    def put(self, local: str | Path, remote: str) -> None:
        """Copies the host's file `local`, or a folder's contents, to `remote` on the board.

        Permissions are kept, and missing folders are made.
        """
        transfer.upload(self.link, Path(local), remote)

    def get(self, remote: str, local: str | Path) -> None:
        """Copies the board's file `remote` to `local` on the host."""
        transfer.download(self.link, remote, Path(local))

    def tuned(self, **settings: Any) -> AbstractContextManager[None]:
        """Tunes the board until the `with` block ends.

        The `settings` are `governor`, `boost`, `idle_states`, `irq_affinity` and `sysctls`.
        """
        with self._reporting_failure():
            tuning = self.tuner.applied(Tuning(**settings))
        self._unentered.append(tuning)
        return self._entering(tuning)

    def journalled(self, *, undo: str, until_reboot: bool = False) -> AbstractContextManager[None]:
        """Takes back a change that you make in the `with` block.

        The shell text `undo` runs when the block ends or, if the board is lost, when it is back. With
        `until_reboot`, a reboot takes the change back, so the text does not run after one.
        """
        return self.tuner.journalled(undo, until_reboot=until_reboot)

    def remember_boot(self, word: str) -> None:
        self.run(scripts.writing({f"{self.workdir}/booted": f"{self.fingerprint.boot_id} {word}\n"}))
        self.booted_as = word

    def has_tool(self, name: str) -> bool:
        self._follow_power_cycle()
        return name in self.tools or programs.is_available(self, name)

    def program(self, name: str) -> str:
        """Its path. One that the board lacks comes from the tool bundle, or raises InvalidMeasurement."""
        return programs.locate(self, name)

    def tool(self, name: str) -> Tool:
        """The same, with its help and version."""
        self._follow_power_cycle()
        if name not in self.tools:
            self.tools[name] = programs.describe(self, self.program(name))
        return self.tools[name]

    def crash_logs(self) -> str:
        """What the kernel left in pstore when it last crashed, if the board can be reached."""
        # systemd moves the files out of the kernel's folder at boot, and keeps the old ones there.
        recent = "$(find /var/lib/systemd/pstore -type f -mmin -10 2>/dev/null)"
        with suppress(BoardFault):
            self.connection.await_restart()
            reply = self.link.run(f"tail -n 200 /dev/null /sys/fs/pstore/* {recent} 2>/dev/null", 15)
            return reply.stdout.decode(errors="backslashreplace").partition("\n")[2].strip()
        return ""

    def close(self) -> None:
        if self.workdir:
            with suppress(HilbenchError):
                self.link.query(self.script("clear.sh", self.workdir), 15)
                self.survey()
        self.access.close()

    def _compare(self, request: ComparisonRequest) -> ComparisonResult:
        __tracebackhide__ = True
        with self._reporting_failure():
            check_name(request.name)
            return self._runner.compare(self, request)

    def _search(self, request: HighestRequest | CheapestRequest) -> SearchResult:
        __tracebackhide__ = True
        with self._reporting_failure():
            check_name(request.name)
            return self._runner.search(self, request)

    @contextmanager
    def _entering(self, tuning: AbstractContextManager[None]) -> Iterator[None]:
        self._unentered.remove(tuning)
        with ExitStack() as stack:
            with self._reporting_failure():
                stack.enter_context(tuning)
            yield

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._runner.failed(error)
            raise

    def _follow_power_cycle(self) -> None:
        if not self._has_jobs and isinstance(self.access, Connection) and self.access.was_power_cycled:
            with self._reporting_failure():
                reboot.follow_power_cycle(self)

    def _require_tuned(self) -> None:
        if self._unentered:
            raise InputError("board.tuned(...) has not taken effect; write `with board.tuned(...):`")
