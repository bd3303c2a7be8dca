"""One supervisor on one board: started, listened to, and collected, across lost links."""

import secrets
import shlex
from collections.abc import Callable, Mapping, Sequence

from hilbench.board import scripts
from hilbench.board.board import Board
from hilbench.errors import BoardFault
from hilbench.link.output_limit import OversizedFiles, oversized_files
from hilbench.link.protocol import LinkLost
from hilbench.link.transfer import FolderGone
from hilbench.supervisor.chain import Chain
from hilbench.supervisor.follower import Follower, rebooted
from hilbench.supervisor.run_files import job_files, most_output, run_files
from hilbench.supervisor.transcript import Transcript
from hilbench.workloads.instruments import Apparatus
from hilbench.workloads.plan import Job, Plan

_TIDY_ATTEMPTS = 2
_OWN_FILES = ("log", "snapshots", "errors", "health", "watched", "kernel.log", "times.before", "times.after")


class SupervisedRun:
    def __init__(self, board: Board, plan: Plan, jobs: Sequence[Job], deadline: float, *, held: bool) -> None:
        """The window of a `held` run, such as a peer's, stays open until the host closes it."""
        self._id = secrets.token_hex(6)
        self.board = board
        self.jobs = jobs
        self.transcript: Transcript | None = None
        self._plan = plan
        self._held = held
        self._deadline = deadline
        self._folder = f"{board.workdir}/run-{self._id}"
        self._follower = Follower(board, self._folder, plan.warm_up + plan.seconds, deadline)
        self._chain: Chain | None = None
        self._keep = ""
        self._window = 1

    @property
    def notes(self) -> list[str]:
        return self._follower.notes

    def chain(self, chain: Chain, keep: str, deliver: Callable[[bytes], None]) -> None:
        """Before the start. Each finished window is delivered, and copied to the board's folder `keep`."""
        self._chain, self._keep = chain, keep
        self._follower.expect_windows(chain, deliver)

    def start(self) -> None:
        """Returns when a held run's jobs are ready, or when any other run is over."""
        folder = shlex.quote(self._folder)
        variables = {**self._health_variables(), "keep": self._keep}
        files = run_files(
            self._id, self._plan, self.jobs, self._deadline, variables, held=self._held, chain=self._chain
        )
        folders = " ".join(f"{folder}/{number}" for number in range(len(self.jobs)))
        # Typed again after a lost link, it starts nothing a second time.
        launch = (
            f"if [ ! -d {folder} ]; then\n"
            f"{self.board.script('clear.sh', self.board.workdir)} || exit\n"
            f"trap {shlex.quote(f'cd / && rm -rf {folder}')} EXIT\n"
            f"mkdir {folder} {folders} && cd {folder} || exit\n"
            f"{scripts.writing(files)}"
            f"{self.board.script('start.sh', self._folder)} || exit\ntrap - EXIT\nfi\n"
        )
        self._follower.follow(launch, "starting" if self._held else "running")

    def operate(self, apparatus: Apparatus, seconds: float) -> bool:
        """Runs it for so long. Returns False if something ended the run on the board first."""
        try:
            apparatus.prepare()
            lasted = self._follower.attend(apparatus, seconds)
            apparatus.stop()
        finally:
            apparatus.abort()
        return lasted

    def close_window(self, files: Mapping[str, str] | None = None) -> None:
        """After the last one, returns when the run is over. The files are packed with the window."""
        events = shlex.quote(f"{self._folder}/events")
        written = scripts.writing({f"{self._folder}/{name}": text for name, text in (files or {}).items()})
        closing = f"[ ! -p {events} ] || {{\n{written}echo close {self._window} 1<>{events}; }}\n"
        if self._chain is None or self._window == self._chain.count:
            self._follower.follow(closing, "running")
        else:
            self._follower.persist(lambda: self.board.link.query(closing, 15))
        self._window += 1

    def collect(self) -> Transcript:
        """Fetches the jobs' output too, which must be complete."""
        return self.collect_log(*job_files(self.jobs))

    def collect_log(self, *others: str) -> Transcript:
        try:
            files = self._follower.fetch([*_OWN_FILES, *others], most_output(self.jobs))
        except OversizedFiles as error:
            raise oversized_files(error.sizes, [job.name for job in self.jobs]) from None
        except FolderGone:
            self._follower.check_boot()
            raise BoardFault(
                f"the measurement's files on {self.board.name} are gone: another run ended it,"
                f" or something emptied {self.board.workdir}"
            ) from None
        self.transcript = Transcript(self.board, self.jobs, files)
        if self.transcript.log.boot_id not in (None, self.board.fingerprint.boot_id):
            raise rebooted(self.board)
        return self.transcript

    def abort(self) -> bool:
        """Returns False for a board that is out of reach. Its jobs end by their own deadlines."""
        clearing = self.board.script("clear.sh", self.board.workdir, self._id)
        return not self._follower.gave_up and tidy(self.board, clearing)

    def _health_variables(self) -> dict[str, object]:
        zone = self.board.cpu_zone
        zones = {*self.board.thermal_zones.labels, *([zone.folder.rpartition("/")[2]] if zone else [])}
        return {
            "zones": " ".join(sorted(zones)),
            "zone": zone.folder if zone else "",
            "cool_below": round(zone.cool_celsius * 1000) if zone else 0,
            "throttle_at": round(zone.throttle_celsius * 1000) if zone else 0,
            "cool_timeout": self.board.cool_timeout,
            "tuned": " ".join(self.board.tuner.in_effect),
        }


def tidy(board: Board, script: str) -> bool:
    """Runs a clean-up that bears repeating. Returns False for a board that is out of reach."""
    # After a listener has hung up, Dropbear may close the next channel too.
    for _ in range(_TIDY_ATTEMPTS):
        try:
            board.link.query(script, 15)
        except LinkLost:
            continue
        except BoardFault:
            break
        return True
    return False
