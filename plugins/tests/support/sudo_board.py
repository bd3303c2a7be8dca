"""A stand-in board with the real sudo, which a virtual board's no-new-privileges rule would defeat.

It is this host seen through private mount, process and network namespaces, with an /etc of its own. The user
`sunrise` logs in by password, on SSH at 127.0.0.1:2222 inside them and on a serial line. It needs root.
"""

import os
import subprocess
import tty
from contextlib import contextmanager
from pathlib import Path

from support.noisy_line import NoisyLine
from support.stock_board import running, wait_until

USER, PASSWORD = "sunrise", "s3cret 'x' $y"
_BOOT = r"""
set -e
cd "$1"; cp -a /etc etc && mount --bind etc /etc
mount -t tmpfs tmp /tmp
mount -t tmpfs run /run; mount -t tmpfs home /home; mount -t tmpfs log /var/log; mount -t tmpfs tmp /var/tmp
mount -o bind,ro /proc/sys /proc/sys; mount -o remount,bind,ro /sys
mount --bind /bin/true /usr/bin/dmesg
ip link set lo up
echo "127.0.0.1 localhost $(uname -n)" >/etc/hosts
echo >/etc/hilbench-virtual
: >/etc/profile; : >/etc/motd
echo "sunrise:x:4711:4711::/home/sunrise:/bin/sh" >>/etc/passwd
echo "sunrise:x:4711:" >>/etc/group
echo "sunrise:$(printf %s "$PASSWORD" | busybox mkpasswd -m sha512):20000::::::" >>/etc/shadow
unset PASSWORD
install -d -o sunrise /home/sunrise
rm -f /etc/sudoers.d/*; printf 'Defaults use_pty, !syslog\n%s\n' "$2" >/etc/sudoers
printf '%s required pam_unix.so nodelay\n' auth account | tee /etc/pam.d/sudo >/dev/null
echo 'session required pam_permit.so' >>/etc/pam.d/sudo
dropbearkey -t ed25519 -f /run/key >/dev/null
dropbear -r /run/key -p 127.0.0.1:2222
ln -s /usr/bin/busybox /run/login
eval "$4"
touch ready
while :; do setsid -w busybox getty -L -l /run/login 115200 "$3" vt100 || true; sleep 0.2; done
"""


class SudoBoard:
    def __init__(self, pid, serial_port):
        self.pid = pid
        self.serial_port = serial_port
        self.enter = ["nsenter", f"--net=/proc/{pid}/ns/net"]


@contextmanager
def sudo_board(folder, rule, at_boot=""):
    cable, console = os.openpty()
    tty.setraw(console)
    line = NoisyLine(cable)
    namespaces = ["unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    command = [*namespaces, "sh", "-c", _BOOT, "boot", str(folder), rule, os.ttyname(console), at_boot]
    environment = {"PATH": "/usr/sbin:/usr/bin", "PASSWORD": PASSWORD}
    try:
        with running(command, env=environment, stdin=subprocess.DEVNULL) as process:
            wait_until(
                lambda: Path(folder, "ready").exists() or process.poll() is not None, "the board boots"
            )
            assert process.poll() is None
            yield SudoBoard(process.pid, line.port)
    finally:
        line.close()
        os.close(console)
