"""The object behind the `board` fixture."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

from hilbench.board.machine import Machine, Neighbours
from hilbench.board.result import Result
from hilbench.errors import BoardFault, InputError
from hilbench.experiment import board_checkpoint
from hilbench.experiment.engine import Experiment
from hilbench.experiment.maxima import parse_maximum
from hilbench.experiment.observer import Observer
from hilbench.supervisor.chain import parse_window
from hilbench.target.connection import Connection
from hilbench.target.models import BoardModel
from hilbench.workloads.base import Load, Workload


class Board(Machine):
    def __init__(
        self,
        name: str,
        options: Mapping[str, object],
        connection: Connection,
        neighbours: Neighbours,
        models: Mapping[str, BoardModel],
    ) -> None:
        super().__init__(name, options, connection, neighbours, models)
        self.connection = connection
        self.observer = Observer()
        self._unentered: list[AbstractContextManager[None]] = []

    @property
    def target(self) -> Any:
        """The labgrid target, for its other drivers. A recovery resets them."""
        return self.connection.target_drivers.target

    def crash_logs(self) -> str:
        """What the kernel left in pstore when it last crashed, if the board can be reached."""
        # systemd moves the files out of the kernel's folder at boot, and keeps the old ones there.
        recent = "$(find /var/lib/systemd/pstore -type f -mmin -10 2>/dev/null)"
        with suppress(BoardFault):
            self.connection.await_restart()
            reply = self.link.run(f"tail -n 200 /dev/null /sys/fs/pstore/* {recent} 2>/dev/null", 15)
            return reply.stdout.decode(errors="backslashreplace").partition("\n")[2].strip()
        return ""

    def measure(
        self,
        workload: Workload,
        *,
        load: Load | Sequence[Load] | None = None,
        name: str | None = None,
        window: str | None = None,
        stop_on: str | None = None,
    ) -> Result:
        """Runs the workload, under the load if one is given.

        Raises InvalidMeasurement unless the board was measured as asked. `name` tells a test's
        measurements apart in budget files, relative limits and reports.

        A long measurement runs in windows, of at most `window` if that is given: "5 min". With
        `stop_on="latency.max < 200 us"` it ends as soon as that is broken, and raises BudgetExceeded.
        """
        __tracebackhide__ = True
        with self._reporting_failure():
            loads = _check_arguments(workload, load, name)
            seconds = None if window is None else parse_window(window)
            maximum = None if stop_on is None else parse_maximum(stop_on)
            if self._unentered:
                raise InputError("board.tuned(...) has not taken effect; write `with board.tuned(...):`")
            with self.observer.step(f"Measure {name or workload.tool}"):
                return Result(
                    Experiment(self, workload, loads, name, self.observer).conduct(seconds, maximum)
                )

    def tuned(self, **settings: Any) -> AbstractContextManager[None]:
        with self._reporting_failure():
            tuning = super().tuned(**settings)
        self._unentered.append(tuning)
        return self._entering(tuning)

    def prepare(self) -> None:
        self._unentered.clear()
        super().prepare()
        board_checkpoint.discard_spent(self)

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
            self.observer.failed(error)
            raise


def _check_arguments(workload: object, load: Load | Sequence[Load] | None, name: object) -> list[Load]:
    """Returns the loads."""
    loads = list(load) if isinstance(load, Sequence) else [] if load is None else [load]
    if not isinstance(workload, Workload):
        raise InputError(f"{workload!r} is not a workload; pass one such as Cyclictest(duration='10 s')")
    if not all(isinstance(each, Load) for each in loads):
        raise InputError(f"{load!r} is not a load; pass one such as Stress(cpu=4), or a list of them")
    if name is not None and not (isinstance(name, str) and re.fullmatch(r"[^\n]+", name)):
        raise InputError(f"a measurement's name must be one line of text, not {name!r}")
    return loads
