from .base import HostWorkload, Load, Needs, Workload
from .boot.workload import Boot
from .command import CommandWorkload
from .disk.fio import Fio
from .interrupts.latency import InterruptLatency
from .network.iperf3 import Iperf3
from .network.ping import Ping
from .process_cost import ProcessCost
from .program.workload import Program
from .ros1 import Ros1Probe
from .rt.cyclictest import Cyclictest
from .rt.oslat import Oslat
from .rt.pairs import Pmqtest, Ptsematest, Sigwaittest, Svsematest
from .rt.signaltest import Signaltest
from .rt.timerlat import Timerlat
from .stress import Stress, StressNg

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
