"""A launch_testing file, run on the board by launch_test, which unlike pytest keeps each of its cases."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from hilbench.errors import InputError, InvalidMeasurement, SoftwareCrash
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.base import Needs, Workload
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Plan
from hilbench.workloads.ros2 import launch_log
from hilbench.workloads.ros2.launch_report import OUTCOMES, Case, read_cases
from hilbench.workloads.ros2.own_nodes.starts import Word, launch_arguments
from hilbench.workloads.ros2.ros import Ros
from hilbench.workloads.settings import Duration, amount
from hilbench.workloads.site import Site

_REPORT = "junit.xml"


class LaunchTest(Workload):
    """Runs a launch_testing file on the board, and counts its cases by outcome."""

    tool: ClassVar[str] = "launch_test"

    file: Path
    """The test file on the host. With `package`, its path within that package's share folder."""
    package: Word | None = None
    """The package on the board that has the file."""
    arguments: dict[Word, str | bool | int | float] = {}
    """Launch arguments, by name."""
    timeout: Duration = "5 min"
    """The longest time that the whole file may take."""
    deliver: Callable[[Sequence[Case]], object] | None = Field(None, exclude=True)
    """A function that receives the cases, also those of an invalid run."""

    def plan(self, board: Site, needs: Needs) -> Plan:
        ros = Ros.of(board)
        if "launch_testing" not in ros.installation.packages:
            raise InvalidMeasurement(f"the ROS 2 of {board.name} has no launch_testing; install it there")
        argv = ["launch_test", self._place(ros), *launch_arguments(self.arguments), "--junit-xml", _REPORT]
        job = ros.stage().job(
            self.tool,
            argv,
            outputs=[_REPORT],
            any_status=True,
            stop_signal="INT",
            under_test=True,
            keeps_placement=False,
        )
        # An open-ended job is killed after three times its estimate and half a minute.
        return Plan([job], max(amount(self.timeout, "s") - 30, 1) / 3, open_ended=True)

    def _place(self, ros: Ros) -> str:
        if self.package is None:
            if not self.file.is_file():
                raise InputError(f"there is no launch test {self.file}; give its path, or name its package")
            path = f"{ros.site.workdir}/ros2/launch-test/{self.file.name}"
            ros.site.put(self.file, path)
            return path
        search = (
            'IFS=:; for prefix in $AMENT_PREFIX_PATH; do path="$prefix"/share/'
            f'{shlex.quote(f"{self.package}/{self.file}")}; [ ! -f "$path" ] || echo "$path"; done'
        )
        if found := ros.run(search).stdout.splitlines():
            return found[0]
        raise InvalidMeasurement(
            f"{ros.site.name} has no share/{self.package}/{self.file}; deploy the package, and have it"
            " install that file"
        )

    def evaluate(self, outcome: Outcome) -> Measurement:
        job = outcome.jobs[self.tool]
        if not job.files.get(_REPORT):
            raise SoftwareCrash(
                f"launch_test ended with status {job.status} before it wrote its report: {job.last_words()}"
            )
        cases = read_cases(job.files[_REPORT])
        if self.deliver:
            self.deliver(cases)
        launch_log.require_no_crash(job)
        if errors := [case for case in cases if case.outcome == "error"]:
            raise SoftwareCrash(f"the launch test broke: {errors[0].name}: {errors[0].gist}")
        counts = Counter(case.outcome for case in cases)
        fault = _fault(cases, job)
        detail = fault or f"{counts['passed'] + counts['failed']} cases ran to their end"
        return Measurement(
            tool=self.tool,
            values={f"cases.{name}": Quantity(value=counts[name]) for name in OUTCOMES},
            checks=(Check(name="cases ran", passed=fault is None, detail=detail),),
            notes=tuple(map(str, cases)),
        )


def _fault(cases: Sequence[Case], job: JobOutcome) -> str | None:
    outcomes = {case.outcome for case in cases}
    if not cases:
        return "the launch test has no cases; give it a unittest.TestCase with methods named test_..."
    if outcomes == {"skipped"}:
        return "every case of the launch test was skipped, so nothing was tested"
    if job.status != (1 if "failed" in outcomes else 0):
        return (
            f"launch_test ended with status {job.status}, which its cases do not explain: {job.last_words()}"
        )
    return None
