"""A virtual board whose boot has stages, and can be told to go wrong."""

from support.places import target

# Boot N runs /root/at-boot-N, if it is there, as its kernel. A service is ready a second after that.
_BOOT_LOADER = """#!/bin/sh
echo boot >>/root/boots
sleep 0.3; echo "U-Boot 2017.09 (simulated)"
sleep 0.3; echo "Starting kernel ..."
script=/root/at-boot-$(wc -l </root/boots)
[ ! -e "$script" ] || . "$script"
sleep 0.3
setsid sh -c 'sleep 1; touch /tmp/ready' </dev/null >/dev/null 2>&1 &
"""
FILES = {"/etc/bootloader": _BOOT_LOADER, "/opt/board/bin/systemctl": "#!/bin/sh\n[ -e /tmp/ready ]\n"}
READY = "systemctl is-active robot"


def staged_target(files=None, **settings):
    return target(files=FILES | (files or {}), **settings)


def boots_so_far(board):
    return len(board.run("cat /root/boots").stdout.split())


def at_boot(board, number, script):
    """Counted from 1 for the next one."""
    board.run(["sh", "-c", f'echo "$0" >/root/at-boot-{boots_so_far(board) + number}', script])
