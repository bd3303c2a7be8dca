"""What a run leaves among its Allure results for the first page that `hilbench report` builds."""

import hashlib
import json
from collections import Counter
from pathlib import Path

from pydantic import BaseModel, ValidationError

from hilbench.history.run import Run
from hilbench.report.allure.results import AllureResult
from hilbench.report.past import EarlierRun

_FILE = "hilbench-first-page.json"
_STATUSES = {"fail": "failed", "invalid": "broken", "waived": "skipped"}
_ALLURE_STATUSES = ("failed", "broken", "skipped", "passed", "unknown")


class FirstPage(BaseModel):
    overview: str = ""
    """As HTML."""
    earlier: list[EarlierRun] = []
    """Oldest first."""
    history_ids: dict[str, str] = {}
    """Allure 3's name for each of this run's tests, by node id."""

    @classmethod
    def load(cls, results: Path) -> "FirstPage":
        """Empty for results of an older hilbench, and for a file that was cut short."""
        try:
            return cls.model_validate_json((results / _FILE).read_bytes())
        except (OSError, ValidationError):
            return cls()

    def save(self, results: Path) -> None:
        (results / _FILE).write_text(json.dumps(self.model_dump(mode="json")), encoding="utf-8")

    def fill_trend(self, history: Path, generation: int) -> None:
        """Allure's own history knows only the runs whose report was built."""
        if not self.earlier:
            return
        if generation == 2:
            trend = [_counts(order, run) for order, run in enumerate(self.earlier, 1)]
            (history / "history-trend.json").write_text(json.dumps(trend[::-1]))
        else:
            (history / "history.jsonl").write_text(
                "".join(f"{json.dumps(self._point(r))}\n" for r in self.earlier)
            )

    def _point(self, earlier: EarlierRun) -> dict[str, object]:
        run, results = earlier.run, dict[str, object]()
        moment = round(run.started.timestamp() * 1000)
        for nodeid, verdict in earlier.verdicts.items():
            key = self.history_ids.get(nodeid, nodeid)
            results[key] = {
                "id": f"{run.id}-{len(results)}",
                "name": nodeid.rpartition("::")[2],
                "status": _STATUSES.get(verdict, "passed"),
                "historyId": key,
                "start": moment,
                "stop": moment,
                "url": "",
            }
        about = {"uuid": run.id, "name": _name(run), "timestamp": moment, "url": ""}
        return {**about, "knownTestCaseIds": [], "testResults": results, "metrics": {}}


def history_id(result: AllureResult) -> str:
    """Allure 3 ignores the id in the result, and makes this one."""
    fields = result.fields
    parameters = [each for each in fields.get("parameters", ()) if not each.get("excluded")]
    parameters.sort(key=lambda each: str(each["name"]).casefold())
    parts = str(fields.get("testCaseId")), ",".join(f"{each['name']}:{each['value']}" for each in parameters)
    return ".".join(hashlib.md5(p.encode(errors="replace"), usedforsecurity=False).hexdigest() for p in parts)


def _counts(order: int, earlier: EarlierRun) -> dict[str, object]:
    counts = Counter(_STATUSES.get(verdict, "passed") for verdict in earlier.verdicts.values())
    data = {status: counts[status] for status in _ALLURE_STATUSES} | {"total": len(earlier.verdicts)}
    return {"buildOrder": order, "reportName": _name(earlier.run), "data": data}


def _name(run: Run) -> str:
    return f"run {run.id[:8]}"
