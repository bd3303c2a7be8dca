"""What a board can be asked to run."""

from hilbench.workloads.base import HostWorkload, Load, Needs, Workload
from hilbench.workloads.boot.workload import Boot
from hilbench.workloads.command import CommandWorkload
from hilbench.workloads.disk.fio import Fio
from hilbench.workloads.interrupts.latency import InterruptLatency
from hilbench.workloads.network.iperf3 import Iperf3
from hilbench.workloads.network.ping import Ping
from hilbench.workloads.process_cost import ProcessCost
from hilbench.workloads.program.workload import Program
from hilbench.workloads.ros1 import Ros1Probe
from hilbench.workloads.rt.cyclictest import Cyclictest
from hilbench.workloads.rt.oslat import Oslat
from hilbench.workloads.rt.pairs import Pmqtest, Ptsematest, Sigwaittest, Svsematest
from hilbench.workloads.rt.signaltest import Signaltest
from hilbench.workloads.rt.timerlat import Timerlat
from hilbench.workloads.stress import Stress, StressNg

__all__ = [
    "Boot",
    "CommandWorkload",
    "Cyclictest",
    "Fio",
    "HostWorkload",
    "InterruptLatency",
    "Iperf3",
    "Load",
    "Needs",
    "Oslat",
    "Ping",
    "Pmqtest",
    "ProcessCost",
    "Program",
    "Ptsematest",
    "Ros1Probe",
    "Signaltest",
    "Sigwaittest",
    "Stress",
    "StressNg",
    "Svsematest",
    "Timerlat",
    "Workload",
]
