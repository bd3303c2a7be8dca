"""The files among Allure's results that speak for the whole run. What a user put there stays."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hilbench.report.judged_test import CATEGORIES

WAIVED = "Waived"
_START, _END = "# hilbench: start\n", "# hilbench: end\n"


def categories(results: Path) -> list[dict[str, Any]]:
    """Ours go by the message's first words, in a pattern that Java and JavaScript read alike."""
    statuses = {name: ["failed", "broken"] for name in CATEGORIES} | {WAIVED: ["skipped"]}
    ours = [
        {"name": name, "matchedStatuses": matched, "messageRegex": rf"^{name}( on |: )[\s\S]*"}
        for name, matched in statuses.items()
    ]
    try:
        return ours + [
            each
            for each in json.loads((results / "categories.json").read_bytes())
            if each["name"] not in statuses
        ]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return ours


def write(results: Path, environment: Mapping[str, str]) -> None:
    (results / "categories.json").write_text(json.dumps(categories(results), indent=1))
    path = results / "environment.properties"
    before, _, rest = (path.read_bytes() if path.exists() else b"").partition(_START.encode())
    theirs = (before + rest.partition(_END.encode())[2]).strip()
    lines = "".join(f"{_escaped(key, ' :=#!')}={_escaped(value, '')}\n" for key, value in environment.items())
    path.write_bytes(f"{_START}{lines}{_END}".encode() + theirs + b"\n")


def _escaped(text: str, special: str) -> str:
    data = " ".join(text.split()).encode("utf-16-be", errors="replace")
    units = (int.from_bytes(data[start : start + 2], "big") for start in range(0, len(data), 2))
    escapes = {each: "\\" + each for each in special + "\\"}
    return "".join(
        f"\\u{unit:04x}" if not 32 <= unit < 127 else escapes.get(chr(unit), chr(unit)) for unit in units
    )
