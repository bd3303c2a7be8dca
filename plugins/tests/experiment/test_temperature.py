"""`temperature.max`, against simulated thermal zones."""

import pytest

from hilbench import InvalidMeasurement
from hilbench.board.thermal import watched_zones
from hilbench.experiment.temperature import Temperatures
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.metrics import metric
from hilbench.measurement.own.figures import Given, gather
from hilbench.measurement.quantity import Quantity
from hilbench.supervisor.watch import Heat
from support import vendors
from support.lab import open_lab
from support.manual import run_example
from support.places import target
from support.vendors import THERMAL
from support.workloads import Scripted, Windowed

FILES = {**vendors.zone(0, "cpu-thermal", 50, 95), **vendors.zone(1, "gpu thermal", -5)}
GPU = f"{THERMAL}/thermal_zone1/temp"


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), dut=target(files=FILES, userland="busybox")) as lab:
        yield lab


def for_a_while(text):
    """Written in place, so that no look finds the file empty."""
    return f"sleep 0.6; echo {text} 1<>{GPU}; sleep 1.6; echo -5000 1<>{GPU}; sleep 0.6"


def test_a_peak_between_the_snapshots(dut):
    result = dut.measure(Scripted(script=f"{for_a_while(71500)}; echo 1 1"))
    assert result["temperature.max"] == result["temperature[gpu_thermal].max"]
    assert (str(result["temperature.max"]), str(result["temperature[cpu-thermal].max"])) == (
        "71.5 °C",
        "50 °C",
    )
    assert {value for _, value in result.measurement.timelines[0].points} == {50, 71.5}


def test_a_peak_at_the_very_end(dut):
    result = dut.measure(Scripted(script=f"sleep 1; echo 1 1; echo 88000 1<>{GPU}"))
    dut.run(f"echo -5000 1<>{GPU}")
    assert result["temperature.max"].value == 88


def test_the_peak_of_any_window_is_that_of_the_run(dut):
    script = f"[ $W = 2 ] && sleep 2 || {{ {for_a_while(80000)}; }}; echo 1 1"
    result = dut.measure(Windowed(script=script, seconds=4), window="2 s")
    assert result["temperature.max"].value == 80
    assert [value for _, value in result.measurement.timelines[-1].points] == [80, 50]


def test_a_sensor_that_fails_for_a_while(dut):
    result = dut.measure(Scripted(script=f"{for_a_while('error')}; echo 1 1"))
    assert result["temperature[cpu-thermal].max"].value == 50
    with pytest.raises(InvalidMeasurement, match="gpu_thermal gave no reading for part of the run"):
        result["temperature.max"]


def hottest(cpu, gpu, chosen=(), files=FILES, **values):
    temperatures = Temperatures(watched_zones({path: text.strip() for path, text in files.items()}, chosen))
    temperatures.add(
        0, [Heat(1, f"thermal_zone{n}", each, each is None) for n, each in enumerate((cpu, gpu))]
    )
    found = temperatures.applied_to(Measurement(tool="t", values=values))
    return found.unavailable.get("temperature.max") or str(found.values["temperature.max"])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((-20, -30), "-20 °C"),
        ((40, None), "40 °C"),
        ((40, 90, ["cpu-thermal"]), "40 °C"),
        ((40, 90, ["thermal_zone1"]), "90 °C"),
        ((40, None, ["cpu-thermal", "gpu thermal"]), "the thermal zone gpu_thermal gave no reading;"),
        ((None, None), "the thermal zone cpu-thermal gave no reading;"),
        ((40, 90, ["cpu-thermal", "gpu-thermal"]), "the option 'thermal_zones' names 'gpu-thermal'"),
        ((None, None, (), {}), "the board has no thermal zone"),
    ],
)
def test_which_zones_count(arguments, expected):
    assert hottest(*arguments).startswith(expected)


def test_a_workloads_own_figure_stays():
    assert hottest(40, 50, **{"temperature.max": Quantity(value=7)}) == "7"


@pytest.mark.parametrize(("own", "expected"), [(30, 50), (95, 95)])
@pytest.mark.parametrize("name", ["temperature.max", "temperature"])
def test_of_a_workloads_temperature_and_the_zones_the_hotter_counts(name, own, expected):
    temperatures = Temperatures(watched_zones({path: text.strip() for path, text in FILES.items()}, ()))
    temperatures.add(0, [Heat(1, "thermal_zone0", 50, False)])
    given = gather("t", {name: Given([f"{own} °C"], is_list=name == "temperature")})
    assert metric(temperatures.applied_to(given), "temperature.max").value == expected


def test_the_manuals_example(project):
    project.place(cool=target(files=FILES), hot=target(files=FILES | vendors.zone(1, "gpu", 86)))
    run = run_example(project, "tuning-and-health.md", "def test_stays_cool")
    assert run.verdicts == {"test_stays_cool[cool]": "pass", "test_stays_cool[hot]": "fail"}
