"""The installed `allure`, of generation 2 or 3, and how each is told to build one report."""

import json
import os
import re
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from hilbench.errors import InputError
from hilbench.report.allure import run_files

_INSTALL = (
    "install Allure 3 (npm install -g allure) or Allure 2 (npm install -g allure-commandline),"
    " or name it with --allure. The results and their verdicts are as they were"
)
_QUICK_JAVA = "-XX:TieredStopAtLevel=1"  # a build ends before the second compiler pays off
_NOISE = ["suite", "parentSuite", "host", "thread", "framework", "language", "package"]
"""Labels that would push the trend off the first screen."""
_RUNS_KEPT = 20  # Allure 2's own number


class Allure(ABC):
    """It works in a scratch folder: from `results/` and `history/` to `report/` and a longer `history/`."""

    generation: int

    def __init__(self, program: str, version: str) -> None:
        self.program, self.version = program, version

    @abstractmethod
    def generate(self, scratch: Path, name: str, settings: Path, one_file: bool) -> None:
        """`settings` is the folder that may hold the user's configuration."""


class Allure2(Allure):
    generation = 2

    def generate(self, scratch: Path, name: str, settings: Path, one_file: bool) -> None:
        results, history, report = scratch / "results", scratch / "history", scratch / "report"
        shutil.copytree(history, results / "history")
        if not (executor := results / "executor.json").exists():
            order = _next_order(history / "history-trend.json")
            executor.write_text(
                json.dumps({"name": "hilbench", "buildName": f"run {order}", "buildOrder": order})
            )
        configuration = settings.absolute() / "allurerc.yml"
        options = ["--config", str(configuration)] if configuration.exists() else []
        # Older versions can neither name a report nor make one file of it.
        is_recent = tuple(map(int, self.version.split(".")[:2])) >= (2, 29)
        options += ["--report-name", name] if is_recent else []
        command = [self.program, "generate", "results", *options]
        single_file = ["--single-file"] if one_file and is_recent else []
        _run(*command, "--output", "report", *single_file, folder=scratch)
        if not (report / "history").is_dir():  # some versions keep none beside a single file
            _run(*command, "--output", "many-files", folder=scratch)
            report = scratch / "many-files"
        shutil.copytree(report / "history", history, dirs_exist_ok=True)


class Allure3(Allure):
    generation = 3

    def generate(self, scratch: Path, name: str, settings: Path, one_file: bool) -> None:
        configuration = _users_configuration(settings / "allurerc.json")
        rules = [{**rule, "expand": True} for rule in run_files.categories(scratch / "results")]
        options = {"singleFile": one_file, "reportName": name, "reportLanguage": "en"}
        configuration = {
            "categories": {"rules": rules},
            "historyLimit": _RUNS_KEPT,
            "hideLabels": _NOISE,
        } | configuration
        configuration |= {
            "name": name,
            "output": "report",
            "historyPath": "history/history.jsonl",
            "plugins": {"awesome": {"options": options}},
        }
        (scratch / "allurerc.json").write_text(json.dumps(configuration))
        _run(self.program, "generate", "results", "--config", "allurerc.json", folder=scratch)


def find(named: str | None) -> Allure:
    """The one named, or on PATH, or beside this Python, where `make demo` puts it."""
    program = shutil.which(named or "allure") or (
        None if named else shutil.which("allure", path=str(Path(sys.executable).parent))
    )
    if program is None:
        raise InputError(f"there is no program {named or 'allure'}; {_INSTALL}")
    program = str(Path(program).absolute())
    answer = _run(program, "--version")
    version = re.search(r"^(\d+)\.\d+\S*$", answer, re.MULTILINE)
    if version is None or version[1] not in ("2", "3"):
        raise InputError(f"{program} is not Allure 2 or 3: its version is {answer[-80:]!r}; {_INSTALL}")
    return (Allure2 if version[1] == "2" else Allure3)(program, ".".join(re.findall(r"\d+", version[0])[:3]))


def _run(*command: str, folder: Path | None = None) -> str:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env={"JAVA_OPTS": _QUICK_JAVA, **os.environ, "ALLURE_NO_ANALYTICS": "true", "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}; {_INSTALL}") from None
    output = done.stdout.decode(errors="replace").strip()
    if done.returncode:
        raise InputError(
            f"{command[0]} {command[1]} exited with {done.returncode}. Allure 2 needs Java, and Allure 3"
            f" Node 20.19 or later. It said:\n{output[-2000:]}"
        )
    return output


def _next_order(trend: Path) -> int:
    try:
        return int(json.loads(trend.read_bytes())[0]["buildOrder"]) + 1
    except (OSError, ValueError, LookupError, TypeError):
        return 1


def _users_configuration(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a JSON object ({error}); correct it or remove it") from None
