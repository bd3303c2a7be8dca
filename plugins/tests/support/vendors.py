"""Simulated parts of the vendors' boards, after their makers' documents, as `files` of a virtual board."""

TREE = "/sys/firmware/devicetree/base"
THERMAL = "/sys/class/thermal"
CPU = "/sys/devices/system/cpu"
GOVERNOR = f"{CPU}/cpufreq/policy0/scaling_governor"


def device_tree(model, *compatible):
    return {f"{TREE}/model": f"{model}\0", f"{TREE}/compatible": "".join(f"{name}\0" for name in compatible)}


def zone(number, kind, celsius, *passive):
    folder = f"{THERMAL}/thermal_zone{number}"
    files = {f"{folder}/type": f"{kind}\n", f"{folder}/temp": f"{celsius * 1000}\n"}
    for index, trip in enumerate(passive):
        files |= {
            f"{folder}/trip_point_{index}_type": "passive\n",
            f"{folder}/trip_point_{index}_temp": f"{trip}000\n",
        }
    return files


def cooler(number, kind, state=0):
    folder = f"{THERMAL}/cooling_device{number}"
    return {f"{folder}/type": f"{kind}\n", f"{folder}/cur_state": f"{state}\n"}


RK3568 = device_tree("Forlinx OK3568-C Board", "forlinx,ok3568", "rockchip,rk3568")
RDK_X5 = device_tree("D-Robotics RDK X5 V1.0", "D-Robotics, x5")

# /tmp/kmsg is the kernel's log.
KERNEL_LOG = {
    "/opt/board/bin/dmesg": "#!/bin/sh\ncat /tmp/kmsg\n",
    "/tmp/kmsg": "[    0.000000] Booting Linux\n",
}

# The kernel that "runs" is the one named in /tmp/kernel at boot.
KERNELS = {
    "/opt/board/bin/uname": """#!/bin/sh
[ "$1" = -srv ] || exec /usr/bin/uname "$@"
case $(cat /tmp/kernel) in
rt) echo "Linux 5.10.0-rt62 #1 SMP PREEMPT_RT" ;;
plain) echo "Linux 5.10.0 #1 SMP" ;;
*) echo "Linux $(cat /tmp/kernel) #1 SMP PREEMPT RT" ;;
esac
""",
    "/sys/devices/jailhouse/enabled": "0\n",
    "/sys/devices/jailhouse/cells/0/name": "rk3568-openeuler\n",
    "/sys/devices/jailhouse/cells/0/cpus_assigned_list": "0-3\n",
}


def uboot(prompt, key, delay, has_hush=True):
    """Boots the kernel named in /root/default-kernel, or by `boot NAME`. It counts boots in /root/boots.

    With no delay, the key counts only if it came before the banner. Without hush, `$?` is only text.
    """
    run = "${line//$'\\x03'/}" if has_hush else r"${line//'$?'/'\$?'}"
    script = f"""#!/usr/bin/bash
stty raw -echo
boot() {{
    echo "$1" >/tmp/kernel; echo "$1" >>/root/boots; stty sane
    [ "$1" != broken ] || {{ echo "Kernel panic - not syncing"; sleep 600; }}
    exit
}}
pressed() {{ while IFS= read -r -N 1 -t "$1" c; do [ "$c" != $'{key}' ] || return 0; done; return 1; }}
printf 'U-Boot 2017.09 (simulated)\\r\\n'
sleep 1
[ {delay} != 0 ] || {{ pressed 0.002 && stopped=1; }}
printf 'Hit key to stop autoboot: {delay}\\r\\n'
[ {delay} = 0 ] || {{ pressed {delay + 2} && stopped=1; }}
[ -n "$stopped" ] || boot "$(cat /root/default-kernel 2>/dev/null || echo plain)"
stty sane -isig
load() {{ [ "$1" != missing ] || ! echo "** File not found **"; }}
while printf '%s' '{prompt}' && read -r line; do eval "{run}"; done
"""
    return {"/etc/bootloader": script}


# getty starts it with "-- NAME". The password is empty and expired until /root/password exists.
OPENEULER_LOGIN = {
    "/.board/login": r"""#!/usr/bin/bash
ask() { read -r -s -p "$1" answer; echo; }
if [ -e /root/password ]; then
    ask 'Password: '
    [ "$answer" = "$(cat /root/password)" ] || { echo; echo 'Login incorrect'; exit; }
else
    echo 'You are required to change your password immediately (administrator enforced).'
    ask 'New password: '
    [ "${#answer}" -ge 8 ] || { echo 'BAD PASSWORD: The password is shorter than 8 characters'; exit; }
    first=$answer
    ask 'Retype new password: '
    [ "$answer" = "$first" ] || { echo 'Sorry, passwords do not match.'; exit; }
    echo "$answer" >/root/password
fi
printf '\0337\033[r\033[999;999H\033[6n'
read -r -s -d R size
umask 077
export TERM=xterm HOME=/root PATH=$(cat /etc/path)
export PS1='\[\033[01;31m\]ok3568\[\033[01;34m\] \W #\[\033[00m\] '
cd && exec bash --norc
"""
}
