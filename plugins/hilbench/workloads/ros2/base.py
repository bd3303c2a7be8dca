"""What the ROS 2 workloads share: the middleware's known ways to fail, and long runs without a restart."""

from hilbench.measurement.measurement import Measurement
from hilbench.workloads.base import Interim, Workload
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.usage import usage_so_far

_EXPLANATIONS = {
    "the trace is full": (
        "the trace is full, so paths and callbacks cannot be followed for so long;"
        " shorten the run, or leave out paths and trace=True and watch the topics"
    ),
    "ROUDI_STILL_RUNNING": "another RouDi is running on the board; stop it",
    "RouDi not found": "Cyclone DDS found no RouDi; use transport='shm' or 'loaned', which start one",
    "CHUNK_IS_TOO_LARGE": "a message is larger than RouDi's pools; give its size in the variant",
    "name at least one --topic": "the observer in the option 'ros_prebuilt' is too old; build it again",
    "Failed to find a free participant index": (
        "Cyclone DDS has room for no more processes; raise MaxAutoParticipantIndex in CYCLONEDDS_URI"
    ),
    "NotEnoughMemoryException": (
        "with RMW_FASTRTPS_USE_QOS_FROM_XML=1, Fast DDS's profile must give writers and readers the"
        " historyMemoryPolicy PREALLOCATED_WITH_REALLOC"
    ),
    "fatal SIGBUS": "/dev/shm is too small; enlarge it",
}


class RosWorkload(Workload):
    def interim(self) -> Interim:
        return Interim(self._so_far, self.evaluate)

    def _so_far(self, outcome: Outcome) -> Measurement:
        return usage_so_far(outcome, self.tool)

    def explain(self, job: JobOutcome) -> str | None:
        messages = job.text("stderr") + job.text()
        return next((cause for sign, cause in _EXPLANATIONS.items() if sign in messages), None)
