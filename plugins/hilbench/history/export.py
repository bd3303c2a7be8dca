"""A history as CSV or JSON. It is read run by run, so a slow reader holds up no writer."""

import csv
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TextIO

from hilbench.history.query import Filter, matching_rows, matching_runs, results_of
from hilbench.history.store import History
from hilbench.measurement.record import Record

_ABOUT = {
    "run": "uid",
    "started": "started",
    "commit": "commit_id",
    "dirty": "dirty",
    "branch": "branch",
    "ci_link": "link",
    "test": "nodeid",
    "measurement": "measurement",
    "board": "board",
    "place": "place",
    "model": "model",
    "system": "os",
    "virtual": "virtual",
    "verdict": "verdict",
    "valid": "valid",
    "record_id": "record",
}
_FIGURES = ("value", "unit", "floor", "ceiling", "regressed", "accepted")
_SETUP = ("kernel", "workload", "parameters", "settings", "loads")
_FLAGS = ("dirty", "virtual", "valid", "regressed")
_FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def write_csv(history: History, chosen: Filter, stream: TextIO) -> None:
    """A row for each figure, and one for each record or test without any."""
    # Every text is quoted, so that a spreadsheet which splits at semicolons finds no formula in one.
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    stream.write(",".join([*_ABOUT, "metric", *_FIGURES, *_SETUP]) + "\r\n")
    for about, metrics, setup, _ in _items(history, chosen):
        cells = list(map(_cell, about.values()))
        last = [
            _cell(each if isinstance(each, str) else json.dumps(each, ensure_ascii=False))
            for each in setup.values()
        ]
        for name, figures in (metrics or {"": dict.fromkeys(_FIGURES)}).items():
            writer.writerow([*cells, *map(_cell, (name, *figures.values())), *last])


def write_json(history: History, chosen: Filter, stream: TextIO) -> None:
    """An array with an object for each record, and for each test without any."""
    stream.write("[")
    for number, (about, metrics, setup, record) in enumerate(_items(history, chosen)):
        whole = record and record.model_dump(mode="json")
        stream.write(
            ("," if number else "") + "\n" + json.dumps(about | setup | {"metrics": metrics, "record": whole})
        )
    stream.write("\n]\n")


def _items(
    history: History, chosen: Filter
) -> Iterator[tuple[dict[str, Any], dict[str, Any], dict[str, Any], Record | None]]:
    for run in matching_runs(history, chosen):
        for row in matching_rows(history, replace(chosen, run=run.id)):
            metrics = {
                metric: {name: _typed(name, result[name]) for name in _FIGURES}
                for metric, result in results_of(history, row["record_row"]).items()
            }
            about = {name: _typed(name, row[column]) for name, column in _ABOUT.items()}
            record = history.record(row["record"]) if row["record"] else None
            yield about, metrics, _setup(record, json.loads(row["context"])), record


def _setup(record: Record | None, parameters: dict[str, str]) -> dict[str, Any]:
    if record is None:
        return dict.fromkeys(_SETUP, "") | {"parameters": parameters}
    values = (record.board.kernel, record.workload, parameters, record.settings, record.loads)
    return dict(zip(_SETUP, values, strict=True))


def _typed(name: str, value: object) -> object:
    return bool(value) if name in _FLAGS else value


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = value.replace("\0", "\ufffd")
    return f"'{text}" if text.lstrip().startswith(_FORMULA) or text.startswith(("\t", "\r")) else text
