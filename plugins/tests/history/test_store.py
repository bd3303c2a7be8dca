import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from hilbench.history import schema
from hilbench.history.database import HistoryError
from hilbench.history.readiness import require_usable
from hilbench.history.run import Run
from hilbench.history.store import History
from hilbench.history.writer import Writer
from hilbench.report.judged_test import JudgedTest
from support.history import account_of, record_of
from support.samples import measured, series_of

SAMPLES = sorted(Path(__file__).parent.glob("version-*.sql"))
PREAMBLE = """
import os, shutil, sys, time
from pathlib import Path
from hilbench.history.run import Run
from hilbench.history.store import History
from hilbench.history.writer import Writer
from support.history import account_of, record_of
path = Path(sys.argv[1])
"""


def python(script, *arguments, prefix=()):
    command = [*prefix, sys.executable, "-c", PREAMBLE + script, *map(str, arguments)]
    return subprocess.Popen(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, text=True)


def sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def count(path, table):
    with History(path) as history:
        return history.database.rows(f"SELECT count(*) FROM {table}")[0][0]


def test_an_account_comes_back_whole(tmp_path):
    record = record_of(measured(series_of(list(range(1000)), buckets=1000)), kernel="'); DROP TABLE runs; --")
    run, account = Run(branch="fix/'\"%_?", link="https://ci.example/1"), account_of(record)
    path = tmp_path / "odd ?#%41 name.db"
    with History(path, write=True) as history:
        history.save(run, account)
    with History(path) as history:
        assert history.runs(branches=[run.branch]) == [run]
        assert list(map(JudgedTest.model_validate, history.accounts(run))) == [
            JudgedTest.model_validate_json(account)
        ]


def test_a_test_that_was_tried_again_counts_once_and_keeps_both_records(past):
    run = Run()
    with History(past.path, write=True) as history:
        history.save(run, account_of(record_of(1, valid=False)))
        history.save(run, account_of(record_of(1)))
        assert [test["verdict"] for test in history.tests(run)] == ["pass"]
    assert count(past.path, "records") == 2


def overwrite(path, offset, data):
    with path.open("r+b") as stream:
        stream.seek(offset)
        stream.write(data)


def foreign(path, mode="DELETE"):
    path.unlink()
    sql(path, f"PRAGMA journal_mode = {mode}; CREATE TABLE runs (x); INSERT INTO runs VALUES (1)")


SPOILERS = {
    "newer": (lambda path: sql(path, "PRAGMA user_version = 99"), "newer hilbench"),
    "foreign": (foreign, "another program's"),
    "foreign-wal": (lambda path: foreign(path, "WAL"), "another program's"),
    "text": (lambda path: path.write_text("run,value\n" * 100), "no SQLite file"),
    "one-byte": (lambda path: path.write_text("\n"), "not a hilbench history"),
    "cut": (lambda path: path.write_bytes(path.read_bytes()[:-4096]), "damaged"),
    "cut-in-a-page": (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged"),
    "last-page": (lambda path: overwrite(path, path.stat().st_size - 4096, b"\xff" * 64), "damaged"),
    "schema-page": (lambda path: overwrite(path, 3000, b"\xff" * 900), "damaged"),
    "schema-text": (
        lambda path: path.write_bytes(path.read_bytes().replace(b"ROWID", b"\xffOWID")),
        "damaged",
    ),
    "table-dropped": (lambda path: sql(path, "DROP TABLE results"), "lacks results"),
}


@pytest.mark.parametrize("kind", SPOILERS)
def test_a_file_that_is_not_ours_or_not_sound_is_refused_untouched(past, hilbench, kind):
    spoil, message = SPOILERS[kind]
    good = shutil.copy(past.steady(runs=3).path, "good.db")
    History(past.path).close()  # an earlier check must not vouch for it
    spoil(past.path)
    before = {path: path.read_bytes() for path in past.path.parent.iterdir()}
    with pytest.raises(HistoryError, match=message):
        History(past.path, write=True)
    for command in ("list", "export", "prune --keep 0", "accept --all", f"merge {good}"):
        assert "left untouched" in hilbench("history", *command.split(), status=2)
    assert message in hilbench("history", "merge", past.path, "--hil-history", good, status=2)
    assert {path: path.read_bytes() for path in past.path.parent.iterdir()} == before


def test_a_path_that_cannot_hold_a_history_is_refused_and_a_good_one_is_not_yet_created(tmp_path):
    (tmp_path / "file").touch()
    for path, message in ((tmp_path, "is not a file"), (tmp_path / "file/h.db", "is not a folder")):
        with pytest.raises(HistoryError, match=message):
            require_usable(path, write=True)
    require_usable(tmp_path / "new/h.db", write=True)
    assert not (tmp_path / "new").exists()


def test_only_a_file_that_something_else_touched_is_checked_page_by_page(past, monkeypatch):
    statements, connect = [], sqlite3.connect

    def tracing(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(statements.append)
        return connection

    def is_checked():
        statements.clear()
        with History(past.path, write=True) as history:
            history.save(Run(), account_of(record_of(1)))
        return any("integrity_check" in statement for statement in statements)

    monkeypatch.setattr(sqlite3, "connect", tracing)
    assert [is_checked(), is_checked(), is_checked()] == [True, False, False]
    sql(past.path, "UPDATE runs SET link = 'x'")
    assert is_checked()


def test_every_version_has_a_sample():
    assert len(SAMPLES) == len(schema.MIGRATIONS)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_sample_opens_and_its_baseline_still_counts(past, sample):
    past.path.parent.mkdir()
    sql(past.path, sample.read_text())
    with History(past.path) as history:
        runs = history.runs()
        accounts = [JudgedTest.model_validate(account) for run in runs for account in history.accounts(run)]
        trend = history.trend(accounts[-1].records[0].id, "latency.max")
    assert [account.verdict for account in accounts] == ["pass"] * 4 + ["fail"]
    assert [point.value for point in trend.points] == [100, 101, 99, 100, 150]
    past.runs = runs
    assert past.run(measured(series_of([150]))).regressions[0].since.commit == "c5"


def test_a_migration_is_whole_or_not_at_all_and_readers_make_none(past, monkeypatch):
    def add_notes(connection):
        connection.execute("ALTER TABLE runs ADD COLUMN note TEXT DEFAULT 'none'")

    def fail(connection):
        raise OSError("the disk went away")

    before, released = past.steady(runs=2).path.read_bytes(), schema.MIGRATIONS
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, add_notes, fail])
    with pytest.raises(HistoryError, match="went away"):
        History(past.path, write=True)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, add_notes])
    with History(past.path) as history:
        assert history.database.rows("SELECT note FROM runs")[0][0] == "none"
    assert past.path.read_bytes() == before
    History(past.path, write=True).close()
    assert count(past.path, "runs") == 2
    monkeypatch.setattr(schema, "MIGRATIONS", released)
    with pytest.raises(HistoryError, match="newer hilbench"):
        History(past.path)


def test_parallel_writers_lose_nothing_even_in_creating_the_file(past):
    script = """
accounts = [account_of(record_of(n + 1), test=f"test_{n}") for n in range(15)]
Path(f"{path.parents[1]}/ready-{os.getpid()}").touch()
while len(list(path.parents[1].glob("ready-*"))) < 3:
    time.sleep(0.005)
writer = Writer(path, Run())
for account in accounts:
    writer.add(account, {})
print(writer.finish(True), end="")
"""
    writers = [python(script, past.path) for _ in range(3)]
    assert [(writer.communicate()[0], writer.returncode) for writer in writers] == [("", 0)] * 3
    assert [count(past.path, table) for table in ("runs", "records", "subjects")] == [3, 45, 15]


def test_a_kill_in_mid_write_loses_nothing(past):
    before = past.steady(runs=3).path.read_bytes()
    script = """
history = History(path, write=True)
history.database.rows("PRAGMA cache_size = 1")  # so that pages reach the file before the commit
history.database.connection.set_trace_callback(lambda text: text == "COMMIT" and os.kill(os.getpid(), 9))
history.save(Run(), *(account_of(record_of(1), test=f"test_{n}") for n in range(100)))
"""
    writer = python(script, past.path)
    writer.communicate()
    assert writer.returncode == -signal.SIGKILL
    assert past.path.read_bytes() != before
    assert count(past.path, "records") == 3
    assert past.path.read_bytes() == before


def test_a_full_disk_damages_nothing_and_the_results_are_kept_elsewhere(
    past, hilbench, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    before = past.steady(runs=3).path.read_bytes()
    script = """
small = Path(shutil.copy(path, sys.argv[2]))
writer = Writer(small, Run())
for n in range(60):
    writer.add(account_of(record_of(1), test=f"test_{n}"), {})
print(writer.finish(True))
shutil.copy(small, path)
"""
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = f'mount -t tmpfs -o size={len(before) + 65536} none "$0" && exec "$@"'
    output, _ = python(
        script, past.path, disk, prefix=["unshare", "-rm", "sh", "-c", mount, disk]
    ).communicate()
    assert "could not be saved" in output
    assert "disk is full" in output
    assert 3 < count(past.path, "records") < 63
    hilbench("history", "merge", output.split()[-1])
    assert [count(past.path, "runs"), count(past.path, "records")] == [4, 63]


def test_what_could_not_be_saved_at_first_is_saved_later(past, monkeypatch):
    save, failures = History.save, [HistoryError("locked")]

    def failing_once(*arguments):
        if failures:
            raise failures.pop()
        save(*arguments)

    monkeypatch.setattr(History, "save", failing_once)
    writer = Writer(past.path, Run())
    writer.add(account_of(record_of(1)), {})
    assert writer.finish(True) == ""
    assert count(past.path, "records") == 1


def test_an_account_that_cannot_be_saved_costs_no_other(past):
    writer = Writer(past.path, Run())
    for account in ("{}", account_of(record_of(1))):
        writer.add(account, {})
    assert "a test could not be saved" in writer.finish(True)
    assert count(past.path, "records") == 1
