"""Units that another package adds."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from hilbench import InputError
from hilbench.cli.main import main
from hilbench.extend import Dimension, add_units
from hilbench.measurement import units
from hilbench.measurement.quantity import parse_quantity
from hilbench.measurement.record import Record
from support.history import Past

TABLE = '{Dimension("a pressure"): {"mPa": Fraction(1, 1000), "Pa": 1}, Dimension.TIME: {"week": 604800}}'
MODULE = """
from fractions import Fraction
from hilbench.extend import Dimension, Measurement, Quantity

UNITS = {}

def read(lines, hints):
    return Measurement(tool="gauge", values=dict(pressure=Quantity(value=float(*lines), unit="Pa")))
"""


def forget():
    sys.modules.pop("rig_units", None)
    units._added.clear()
    units._adopted.clear()
    units._installed.cache_clear()


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(table=TABLE):
        Path("rig_units.py").write_text(MODULE.format(table))
        Path("rig-1.dist-info").mkdir()
        Path("rig-1.dist-info/METADATA").write_text("Name: rig\nVersion: 1\n")
        Path("rig-1.dist-info/entry_points.txt").write_text(
            "[hilbench.units]\nrig = rig_units:UNITS\n[hilbench.formats]\ngauge = rig_units\n"
        )
        monkeypatch.syspath_prepend(tmp_path)
        forget()

    monkeypatch.chdir(tmp_path)
    yield install
    forget()


def hilbench(*arguments):
    return CliRunner().invoke(main, arguments)


@pytest.mark.parametrize(
    ("limit", "status", "said"),
    [
        ("pressure == 70 mPa", 0, "pressure is 70 mPa"),
        ("pressure < 70 mPa", 1, "at the limit"),
        ("pressure < 1 week", 2, "pressure is a pressure, but 1 week is not; use one of mPa, Pa"),
        ("pressure < 1 mPaa", 2, "did you mean 'mPa'?"),
    ],
)
def test_check_compares_them_exactly(install, limit, status, said):
    install()
    Path("out.txt").write_text("0.07\n")
    result = hilbench("check", "gauge", "out.txt", limit)
    assert result.exit_code == status
    assert said in result.output


def test_a_unit_joins_a_built_in_dimension(install):
    install()
    assert parse_quantity("2 week").to("d") == 14


def test_a_package_may_bring_a_unit_that_is_built_in_too(install):
    install('{Dimension("a power"): {"mW": 1, "W": 1000, "hp": 745700}, Dimension("heat"): {"degC": 1}}')
    assert parse_quantity("1 hp", Dimension.POWER).to("W") == 745.7
    assert parse_quantity("80 degC").dimension is Dimension.TEMPERATURE


@pytest.mark.usefixtures("install")
def test_a_project_adds_units_without_a_package():
    for _ in range(2):
        add_units({Dimension("a pressure"): {"Pa": 1, "bar": 100_000}})
    with pytest.raises(InputError, match="'Pa' already stands for a unit"):
        add_units({Dimension.TIME: {"Pa": 1}})
    assert parse_quantity("1.2 bar").to("Pa") == 120_000


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('{Dimension("a pressure"): {"Pa": 0.1}}', "the size of 'Pa' must be exact"),
        ('{Dimension("a pressure"): {"Pa": 0}}', "above zero"),
        ('{Dimension("a length"): {"min": 1}}', "'min' already stands for a unit"),
        ('{Dimension("a conductance"): {"mS": 1}}', "'mS' already stands for a unit"),
        ('{Dimension("an area"): {"m2": 1}}', "a limit cannot spell 'm2'"),
        ('{Dimension("a pressure"): {"µPa": 1}}', "u for micro"),
        ('{"Pa": 1}', "it is not a table"),
        ("1 / 0", "division by zero"),
    ],
)
def test_a_bad_table_is_named_and_spares_the_built_in_units(install, table, cause):
    install(table)
    with pytest.raises(InputError, match=f"rig, rig_units:UNITS, cannot be used: .*{re.escape(cause)}"):
        parse_quantity("1 Pa")
    assert parse_quantity("1 min").to("s") == 60


def test_a_history_outlives_the_package(install):
    install()
    past = Past(Path("reports/history.db"))
    for figure in ("1 Pa", "1001 mPa", "0.999 Pa", "1 Pa"):
        past.run({"pressure": figure}, ["pressure < 9 Pa"])
    assert past.status({"pressure": "2 Pa"}, limits=["pressure < 9 Pa"]) == "regression"
    saved = past.records[0].model_dump_json()

    shutil.rmtree("rig-1.dist-info")
    forget()
    exported = json.loads(hilbench("history", "export", "--format=json").stdout)
    assert exported[1]["record"]["measurement"]["values"] == {"pressure": {"value": 1001, "unit": "mPa"}}
    assert re.search(r"pressure +1 Pa +2 Pa", hilbench("compare").output)
    assert "pressure <= 1.3 Pa" in hilbench("calibrate", "rk").output
    assert past.status({"pressure": "5 %"}, limits=["pressure < 9 %"]) == "too-short"
    with pytest.raises(ValueError, match="no installed package adds the unit 'Pa'"):
        Record.model_validate_json(saved)
