"""Allure's result files, as hilbench reads and completes them."""

import json
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any


class AllureResult:
    """One test's file."""

    def __init__(self, path: Path, fields: dict[str, Any]) -> None:
        self.path, self.fields = path, fields

    @classmethod
    def load(cls, path: Path) -> "AllureResult":
        return cls(path, json.loads(path.read_bytes()))

    def label(self, name: str) -> str | None:
        labels = self.fields.get("labels", ())
        return next((str(label.get("value")) for label in labels if label.get("name") == name), None)

    def add_label(self, name: str, value: str) -> None:
        self._add_once("labels", {"name": name, "value": value})

    def add_link(self, name: str, url: str) -> None:
        self._add_once("links", {"type": "link", "name": name, "url": url})

    def drop_label(self, name: str) -> None:
        self.fields["labels"] = [each for each in self.fields.get("labels", ()) if each.get("name") != name]

    def set_status(self, status: str, message: str) -> None:
        self.fields["status"] = status
        self.fields.setdefault("statusDetails", {})["message"] = message

    def attach(self, pictures: Iterable[tuple[str, str]]) -> None:
        """Each one's title and file. They come before the logs."""
        added = [{"name": title, "source": source, "type": "image/png"} for title, source in pictures]
        self.fields["attachments"] = added + self.fields.get("attachments", [])

    def save(self) -> None:
        draft = self.path.with_suffix(".tmp")
        draft.write_text(json.dumps(self.fields), encoding="utf-8")
        draft.replace(self.path)

    def _add_once(self, field: str, entry: dict[str, str]) -> None:
        if entry not in self.fields.setdefault(field, []):
            self.fields[field].append(entry)


def results_in(folder: Path) -> Iterator[AllureResult]:
    """Allure passes over a file that it cannot read, and so does this."""
    for path in sorted(folder.glob("*-result.json")):
        try:
            result = AllureResult.load(path)
        except (OSError, ValueError):
            continue
        if isinstance(result.fields, dict):
            yield result


def save_picture(folder: Path, image: bytes) -> str:
    name = f"{uuid.uuid4()}-attachment.png"
    (folder / name).write_bytes(image)
    return name
