"""A labgrid shell driver for the vendors' consoles. Place files import it as `hilbench.board.login`."""

import re
import secrets
import time

import attr
from labgrid import target_factory
from pexpect import TIMEOUT

from hilbench.link.labgrid_types import LabgridConsole, LabgridShell
from hilbench.link.protocol import LinkRefused
from hilbench.target.labgrid_internals import OwnLoginShellDriver

_ESCAPES = r"(?:\x1b\[[0-9;?]*[A-Za-z])*"
_ANY_PROMPT = rf"(?<!#)[#$]{_ESCAPES} "
_QUESTIONS = {
    "size": r"\x1b\[(?:999|32766);(?:999|32766)H\x1b\[6n",
    "rejected": r"BAD PASSWORD[^\n]*\n|[Pp]asswords do(?:n't| not) match",
    "refused": r"Login incorrect",
    "new": r"(?i:new (?:unix )?password|retype password): ?$",
    "password": r"(?i:password): ?$",
}


@target_factory.reg_driver
@attr.s(eq=False)
class BoardShellDriver(OwnLoginShellDriver):
    """labgrid's ShellDriver, with a login that also copes with openEuler's and Ubuntu's habits.

    It sets `password` when a first login demands a new one, answers a query for the terminal's size,
    allows colours and bash's escapes around the prompt, and says at once when a login is refused.
    """

    prompt: str = attr.ib(default=_ANY_PROMPT, validator=attr.validators.instance_of(str))
    login_prompt: str = attr.ib(default=r"(?<!Last )login: $", validator=attr.validators.instance_of(str))
    username: str = attr.ib(default="root", validator=attr.validators.instance_of(str))

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        # labgrid expects the prompt at the very start of a line.
        self.prompt = rf"(?:(?<=[\r\n])[^\n]*?)?(?:{self.prompt})"

    def log_in(self) -> None:
        patterns = {
            **_QUESTIONS,
            "login": self.login_prompt,
            "prompt": _waiting_prompt(self),
            "silence": TIMEOUT,
        }
        if self.console_ready:
            patterns["ready"] = self.console_ready
        deadline = time.monotonic() + self.login_timeout
        heard, logged_in = None, False
        while time.monotonic() < deadline:
            index, before, _, after = self.console.expect(
                list(patterns.values()), timeout=self.await_login_timeout
            )
            event = list(patterns)[index]
            if event == "prompt":
                if self._shell_answers():
                    return self._settle(logged_in)
            elif event == "login":
                self.console.sendline(self.username)
                logged_in = True
            elif event == "ready" or (event == "silence" and before == heard):
                self.console.sendline("")
            elif event != "silence":
                self._answer(event, after, logged_in)
            heard = before
        raise TIMEOUT(f"no login within {self.login_timeout} s")

    def _answer(self, question: str, text: bytes, logged_in: bool) -> None:
        if question == "size":
            self.console.write(b"\x1b[50;200R")
        elif not logged_in:
            # Somebody else's login was left half done.
            self.console.sendline("")
        elif question == "refused":
            raise LinkRefused(f"the board refused the login of {self.username}; check the password")
        elif question == "rejected":
            said = text.decode(errors="replace").strip()
            raise LinkRefused(
                f"the board rejected the new password ({said}); put a stronger one in the place file"
            )
        elif self.password is None:
            wanted = (
                "demands a new password at its first login" if question == "new" else "asks for a password"
            )
            raise LinkRefused(f"the board {wanted}; give one as 'password' in the place file")
        else:
            self.console.sendline(self.password)

    def _shell_answers(self) -> bool:
        """A piece of a boot message can end like a prompt, and a key pressed then could stop U-Boot."""
        if not _stays_quiet(self.console):
            return False
        mark = secrets.token_hex(4)
        self.console.sendline(f"echo is''{mark}")
        answer = re.compile(rf"is{mark}\s+{self.prompt}".encode(), re.DOTALL)
        return bool(self.console.expect([answer, TIMEOUT], timeout=5)[0] == 0)

    def _settle(self, logged_in: bool) -> None:
        if logged_in:
            self.console.sendline("dmesg -n 1")
            self.console.expect(self.prompt)
            if self.post_login_settle_time > 0:
                self.console.settle(self.post_login_settle_time)


def _waiting_prompt(shell: LabgridShell) -> str:
    """The shell's prompt as the last thing said, which a "# " in a boot message is not."""
    return rf"(?:{shell.prompt}) *{_ESCAPES}$"


def _stays_quiet(console: LabgridConsole) -> bool:
    """It consumes nothing of what comes."""
    return console.expect([r"(?=[^\x1b])", TIMEOUT], timeout=0.4)[0] == 1


def await_prompt(shell: LabgridShell, seconds: float) -> None:
    """Only listens, until a login or a shell is waiting."""
    deadline = time.monotonic() + seconds
    while True:
        remaining = max(0, deadline - time.monotonic())
        shell.console.expect([shell.login_prompt, _waiting_prompt(shell)], timeout=remaining)
        if _stays_quiet(shell.console):
            shell.console.sendline("")
            return
