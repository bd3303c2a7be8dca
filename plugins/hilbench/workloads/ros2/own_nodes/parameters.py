"""Parameters that a node was given and never declared. ROS 2 ignores those without a word."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement, Unobserved
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.spelling import nearest
from hilbench.workloads.formats.shapes import Shape
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.ros2.own_nodes.graph import Graph
from hilbench.workloads.ros2.own_nodes.parameter_files import ParameterFile, flat
from hilbench.workloads.ros2.own_nodes.starts import LaunchFile, Node
from hilbench.workloads.ros2.process_monitor import Sighting
from hilbench.workloads.ros2.ros import PROBE, Ros
from hilbench.workloads.ros2.run_report import REPORT, read_report
from hilbench.workloads.ros2.stage import RosJob, Stage

PARAMETERS_JOB = "parameters"
DECLARED = "parameters declared"
UNDECLARED = "parameters.undeclared"
_FILE_APPLIES = "parameter file applies"
_Declared = Mapping[str, Sequence[str] | None]
"""By the node's full name. None for a node that did not answer."""


class _Answers(Shape):
    services: dict[str, list[str] | None]


@dataclass(frozen=True)
class GivenParameters:
    """Those of one started program."""

    job: str
    node: Node
    files: Sequence[ParameterFile]
    is_alone: bool
    """Nothing else in the domain is a node of the team's."""

    def nodes_in(
        self, declared: _Declared, graph: Graph | None, processes: Collection[Sighting]
    ) -> list[str]:
        """Empty where it cannot be told which nodes the program holds."""
        own = [process for process in processes if process.job == self.job]
        ends = [*graph.publishers, *graph.subscriptions] if graph else []
        if found := {end.node for end in ends if any(map(end.is_in, own))} & declared.keys():
            return sorted(found)
        if self.is_alone:
            return sorted(declared)
        named = [node for node in declared if node.rpartition("/")[2] == self.node.name]
        space = self.node.namespace
        return [node for node in named if not space or node.rpartition("/")[0].strip("/") == space.strip("/")]


def given_parameters(starts: Mapping[str, Node | LaunchFile], *, others: bool) -> list[GivenParameters]:
    return [
        GivenParameters(job, start, start.read_files(), len(starts) == 1 and not others)
        for job, start in starts.items()
        if isinstance(start, Node) and (start.parameters or start.parameter_files)
    ]


def asking_job(ros: Ros, stage: Stage) -> list[RosJob]:
    """It belongs after the nodes, so that it is stopped first. An old prebuilt probe has no such program."""
    try:
        program = ros.executable(PROBE, "parameters")
    except InvalidMeasurement:
        return []
    return [stage.job(PARAMETERS_JOB, [program], env={"LD_PRELOAD": None}, background=True, outputs=[REPORT])]


def with_parameters(
    measurement: Measurement,
    outcome: Outcome,
    given: Sequence[GivenParameters],
    graph: Graph | None,
    processes: Collection[Sighting],
) -> Measurement:
    """A shared file often holds more than one node needs, so an undeclared parameter is only a warning."""
    declared = _read_answers(outcome)
    undeclared, doubts = 0, []
    for each in given:
        nodes = each.nodes_in(declared, graph, processes)
        answers = {node: names for node in nodes if (names := declared[node]) is not None}
        measurement = measurement.with_notes(*map(_identity, each.files))
        if not nodes or len(answers) < len(nodes):
            doubts.append(_doubt(each.node.label, nodes, was_asked=PARAMETERS_JOB in outcome.jobs))
            continue
        warnings = list(_warnings(each, answers))
        undeclared += len(warnings)
        measurement = measurement.with_notes(*warnings).with_checks(*_files_apply(each, nodes))
    if doubts:
        measurement = measurement.replace(unavailable=measurement.unavailable | {UNDECLARED: doubts[0]})
        return measurement.with_checks(*(Unobserved(name=DECLARED, detail=doubt) for doubt in doubts))
    return measurement.replace(values=measurement.values | {UNDECLARED: Quantity(value=undeclared)})


def _read_answers(outcome: Outcome) -> _Declared:
    job = outcome.jobs.get(PARAMETERS_JOB)
    if job is None or not job.files.get(REPORT):
        return {}
    services = read_report(_Answers, job, finished=False).services
    nodes = {service.removesuffix("/list_parameters"): names for service, names in services.items()}
    return {node: names for node, names in nodes.items() if node != "/rosbag2_recorder"}


def _identity(file: ParameterFile) -> str:
    return f"the parameter file {file.name} has the SHA-256 {hashlib.sha256(file.text.encode()).hexdigest()}"


def _doubt(label: str, nodes: Sequence[str], *, was_asked: bool) -> str:
    cause = "its node was not found, or has no parameter services; give the Node a name"
    if not was_asked:
        cause = "the board has no current build of hilbench's probe"
    elif nodes:
        cause = "it did not answer within 3 s; its executor may be too busy"
    return f"whether {label} declares its parameters is not known: {cause}"


def _warnings(given: GivenParameters, declared: Mapping[str, Sequence[str]]) -> Iterator[str]:
    known = {name for names in declared.values() for name in names}
    origins = {
        name: f" of {file.name}" for file in given.files for node in declared for name in file.names_for(node)
    }
    origins |= {name: "" for name, _ in flat(given.node.parameters)}
    for name in sorted(origins.keys() - known):
        meant = nearest(name, known)
        yield (
            f"Warning: {given.node.label} never declared the parameter {name!r}{origins[name]}, so it had no"
            f" effect{f'; did you mean {meant!r}?' if meant else '.'}"
        )


def _files_apply(given: GivenParameters, nodes: Sequence[str]) -> Iterator[Check]:
    for file in given.files:
        passed = any(map(file.applies_to, nodes))
        detail = f"{file.name} has parameters for {' or '.join(nodes)}"
        if not passed:
            detail = (
                f"{file.name} has parameters for {', '.join(file.sections)}, but the node is"
                f" {' and '.join(nodes)}, so it ran without its own; correct the name or the namespace"
            )
        yield Check(name=_FILE_APPLIES, passed=passed, detail=detail)
