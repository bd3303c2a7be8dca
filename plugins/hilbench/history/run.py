"""One pytest session on boards, and the code that it tested."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

from hilbench.history.database import stamp


@dataclass(frozen=True)
class Run:
    """What is not known is empty."""

    id: str = field(default_factory=lambda: secrets.token_hex(16))
    started: datetime = field(default_factory=lambda: datetime.now(timezone.utc))
    commit: str = ""
    dirty: bool = False
    """Tracked files differed from the commit."""
    branch: str = ""
    baseline_branch: str = ""
    link: str = ""
    """The CI job's page."""
    complete: bool = False
    """It came to its end. Otherwise it was interrupted or killed, or is still going."""

    @classmethod
    def from_row(cls, row: Any) -> "Run":
        return cls(
            id=row["uid"],
            started=datetime.fromisoformat(row["started"]),
            commit=row["commit_id"],
            dirty=bool(row["dirty"]),
            branch=row["branch"],
            baseline_branch=row["baseline_branch"],
            link=row["link"],
            complete=bool(row["complete"]),
        )

    def row(self) -> dict[str, Any]:
        return {
            "uid": self.id,
            "started": stamp(self.started),
            "commit_id": self.commit,
            "dirty": self.dirty,
            "branch": self.branch,
            "baseline_branch": self.baseline_branch,
            "link": self.link,
            "complete": self.complete,
        }

    @property
    def revision(self) -> str:
        """The commit as people quote it, with `+` for uncommitted changes."""
        return f"{abbreviate(self.commit)}+" if self.dirty and self.commit else abbreviate(self.commit)


def abbreviate(commit: str) -> str:
    is_hash = len(commit) in (40, 64) and not commit.strip("0123456789abcdef")
    return commit[:8] if is_hash else commit
