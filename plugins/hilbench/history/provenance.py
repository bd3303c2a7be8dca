"""Which commit and branch a run tests, from CI's variables and from git."""

import json
import re
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from hilbench.history.run import Run

Variables = Mapping[str, str]


def describe_run(folder: Path, variables: Variables, **stated: str | None) -> Run:
    """`stated` (commit, branch, baseline_branch, link) wins, then HILBENCH_COMMIT and so on, CI, and git."""
    known = _github(variables) or _gitlab(variables) or _jenkins(variables)
    for name in ("commit", "branch", "baseline_branch", "link"):
        variable = "HILBENCH_CI_LINK" if name == "link" else f"HILBENCH_{name.upper()}"
        if value := stated.get(name) or variables.get(variable):
            known[name] = value
    head = _git(folder, "rev-parse", "--verify", "-q", "HEAD")
    commit = known.get("commit") or head
    # A detached head has no branch, so a bisection feeds no baseline.
    branch = known.get("branch", _git(folder, "symbolic-ref", "-q", "HEAD").removeprefix("refs/heads/"))
    baseline = known.get("baseline_branch") or (_default_branch(folder, branch) if head or branch else "")
    return Run(
        commit=_text(commit),
        dirty=bool(head)
        and resolve_commit(commit, folder) == head
        and bool(_git(folder, "status", "--porcelain", "-uno")),
        branch=_text(branch),
        baseline_branch=_text(baseline),
        link=_text(known.get("link", "")),
    )


def _github(variables: Variables) -> dict[str, str]:
    if not variables.get("GITHUB_ACTIONS"):
        return {}
    get = variables.get
    base, branch = get("GITHUB_BASE_REF", ""), get("GITHUB_HEAD_REF", "")
    if not branch and get("GITHUB_REF_TYPE") != "tag":
        reference = get("GITHUB_REF", "")
        if reference.startswith("refs/heads/"):
            branch = reference.removeprefix("refs/heads/")
        elif not reference.startswith("refs/tags/"):
            branch = get("GITHUB_REF_NAME", "")
    default = _default_in_event(get("GITHUB_EVENT_PATH", ""))
    if base:
        branch = _proposed(branch, get("GITHUB_REF_NAME", "").removesuffix("/merge"), base, default)
    page = f"{get('GITHUB_SERVER_URL', 'https://github.com')}/{get('GITHUB_REPOSITORY')}/actions/runs/"
    return {
        "commit": get("GITHUB_SHA", ""),
        "branch": branch,
        "baseline_branch": base or default,
        "link": page + variables["GITHUB_RUN_ID"] if get("GITHUB_RUN_ID") else "",
    }


def _default_in_event(path: str) -> str:
    try:
        return str(json.loads(Path(path).read_bytes())["repository"]["default_branch"])
    except (OSError, ValueError, LookupError, TypeError):
        return ""


def _gitlab(variables: Variables) -> dict[str, str]:
    if not variables.get("GITLAB_CI"):
        return {}
    get = variables.get
    base, default = get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", ""), get("CI_DEFAULT_BRANCH", "")
    branch = "" if get("CI_COMMIT_TAG") else get("CI_COMMIT_BRANCH") or get("CI_COMMIT_REF_NAME", "")
    if source := get("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"):
        branch = _proposed(source, get("CI_MERGE_REQUEST_IID", ""), base, default)
    return {
        "commit": get("CI_COMMIT_SHA", ""),
        "branch": branch,
        "baseline_branch": base or default,
        "link": get("CI_JOB_URL") or get("CI_PIPELINE_URL", ""),
    }


def _jenkins(variables: Variables) -> dict[str, str]:
    if not variables.get("JENKINS_URL"):
        return {}
    get = variables.get
    known = {
        "branch": get("BRANCH_NAME") or get("GIT_BRANCH", "").removeprefix("origin/"),
        "baseline_branch": get("CHANGE_TARGET", ""),
        "link": get("BUILD_URL", ""),
    }
    return {name: value for name, value in known.items() if value}


def _proposed(branch: str, number: str, *baselines: str) -> str:
    """A merge request from a fork's own `main` must not feed the baseline. No branch's name has a space."""
    return f"{branch} (request {number})" if branch in (*baselines, "main", "master") else branch


def _default_branch(folder: Path, branch: str) -> str:
    remote = "refs/remotes/origin/"
    if named := _git(folder, "symbolic-ref", "-q", f"{remote}HEAD"):
        return named.removeprefix(remote)
    for name in ("main", "master"):
        if _git(folder, "for-each-ref", f"refs/heads/{name}", remote + name):
            return name
    return "master" if branch == "master" else "main"


def resolve_commit(name: str, folder: Path = Path()) -> str:
    """The commit that git here knows by this name, such as a tag or HEAD~1. Otherwise empty."""
    return _git(folder, "rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")


def commits_between(folder: Path, good: str, bad: str) -> int | None:
    """How many commits `bad` has that `good` lacks, itself included. None if git cannot tell."""
    if good == bad:
        return 0
    ends = [resolve_commit(name, folder) for name in (good, bad)]
    # A shallow clone may hold both ends and not what lies between them.
    if not all(ends) or not _git(folder, "merge-base", *ends):
        return None
    number = _git(folder, "rev-list", "--count", "..".join(ends))
    return int(number) if number else None


def git_branches(folder: Path) -> list[str]:
    """Local and remote ones, without the remote's name."""
    references = _git(folder, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").split()
    return [
        re.sub("^refs/(heads|remotes/[^/]+)/", "", name) for name in references if not name.endswith("/HEAD")
    ]


@cache
def repository_root(folder: Path) -> Path | None:
    root = _git(folder, "rev-parse", "--show-toplevel")
    return Path(root) if root else None


def renamed_files(folder: Path, commit: str) -> list[tuple[Path, Path]]:
    """Since the commit: each file's path in the repository then, and its whole path now."""
    root, known = repository_root(folder), resolve_commit(commit, folder)
    if root is None or not known:
        return []
    words = _git(root, "diff", "-M", "--diff-filter=R", "--name-status", "-z", known, "--").split("\0")
    return [(Path(old), root / new) for old, new in zip(words[1::3], words[2::3], strict=True)]


def _git(folder: Path, *arguments: str) -> str:
    """Empty without git or a repository."""
    command = ["git", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="backslashreplace").strip()


def _text(value: str) -> str:
    """The environment may hold bytes that are not UTF-8, which SQLite refuses."""
    return value.encode(errors="backslashreplace").decode()
