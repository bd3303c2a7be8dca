"""What a running test hands to Allure. It must be quick, for the board waits; `finishing` does the rest."""

from collections.abc import Mapping

import allure

from hilbench.measurement.record import Record
from hilbench.report.unobserved import WORD


def attach_measurement(record: Record, raw_output: Mapping[str, bytes]) -> None:
    for name, data in raw_output.items():
        if name.endswith(".bin"):  # a trace, which only hilbench can read
            continue
        _attach_text(name, data.decode(errors="backslashreplace") or "(empty)")
    unobserved = record.measurement.unobserved
    checks = [
        f"{'ok' if check.passed else 'FAILED'}: {check.name}: {check.detail}"
        for check in record.measurement.checks
        if not check.passed or all(check.name != each.name for each in unobserved)
    ]
    checks += [f"{WORD}: {check.name}: {check.detail}" for check in unobserved]
    _attach_text("validity checks", "\n".join(checks))
    allure.attach(record.model_dump_json(), "record", allure.attachment_type.JSON)


def attach_trace(title: str, text: bytes, perfetto: bytes | None) -> None:
    _attach_text(title, text.decode(errors="backslashreplace"))
    if perfetto:
        # As a type that Allure does not show, it is offered for download.
        allure.attach(perfetto, f"{title} for Perfetto", "application/octet-stream", "json")


def attach_logs(logs: Mapping[str, str]) -> None:
    for title, text in logs.items():
        _attach_text(title, text)


def attach_consoles(logs: Mapping[str, str]) -> None:
    for board, text in logs.items():
        _attach_text(f"console log of {board}", text or "(the console printed nothing during this test)")


def _attach_text(name: str, text: str) -> None:
    allure.attach(text, name, allure.attachment_type.TEXT)
