#!/bin/sh
# Installs the Debian or Ubuntu packages that are missing, and does nothing if none is.
# Usage: install-packages.sh [demo | qemu | development | PROGRAM:PACKAGE]...
set -eu

# Under `make -j`, a second run waits here and then sees what the first has installed.
exec 9<"$0"
flock 9

missing='' wants_perf='' wants_ros1=''
want() { case "$missing " in *" $1 "*) ;; *) missing="$missing $1" ;; esac }

on_host() {
    for pair; do
        command -v "${pair%:*}" >/dev/null || want "${pair#*:}"
    done
}

# A virtual board sees the host's /usr alone, so these must be there.
on_board() {
    for pair; do
        [ -x "/usr/bin/${pair%:*}" ] || [ -x "/usr/sbin/${pair%:*}" ] || want "${pair#*:}"
    done
}

# Without apt, hilbench goes on without these files, and the tests that need them skip.
with_apt() {
    command -v apt-get >/dev/null || return 0
    for pair; do
        [ -e "${pair%:*}" ] || want "${pair#*:}"
    done
}

want_demo() {
    on_board busybox:busybox bwrap:bubblewrap cyclictest:rt-tests dropbear:dropbear-bin ip:iproute2 \
        iperf3:iperf3 mount:mount ssh:openssh-client stress:stress
    # npm fetches Allure, which runs on Java.
    on_host java:default-jre-headless npm:npm
    [ -x .venv/bin/pip ] || "${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null || want python3-venv

    # ROS 2 packages are built on the virtual board, and some variants preload tcmalloc.
    with_apt /usr/bin/cmake:cmake /usr/bin/g++:g++ /usr/bin/make:make /usr/bin/python3-config:python3-dev \
        /usr/include/openssl/ssl.h:libssl-dev /usr/lib/python3/dist-packages/em.py:python3-empy
    if command -v apt-get >/dev/null; then
        /usr/bin/python3 -c 'import ensurepip' 2>/dev/null || want python3-venv
        set -- /usr/lib/*/libtcmalloc_minimal.so.4 /usr/lib64/libtcmalloc_minimal.so.4
        [ -e "$1" ] || [ -e "$2" ] || want libtcmalloc-minimal4
    fi
    wants_ros1=yes
}

want_qemu() {
    with_apt /usr/bin/qemu-system-aarch64:qemu-system-arm /usr/bin/fakeroot:fakeroot /sbin/mke2fs:e2fsprogs
}

# What lint and hilbench's own tests need beyond the demo.
want_development() {
    on_board fio:fio ping:iputils-ping ps:procps ser2net:ser2net stress-ng:stress-ng sudo:sudo
    on_host git:git shellcheck:shellcheck
    want_qemu
    # One compiler for both the meter's firmware and the arm64 kernel module.
    with_apt /usr/bin/clang:clang /usr/bin/ld.lld:lld
    wants_perf=yes
}

for argument; do
    case $argument in
    demo | qemu | development) "want_$argument" ;;
    *:*) on_host "$argument" ;;
    *)
        echo "Unknown group '$argument'. Name demo, qemu, development or PROGRAM:PACKAGE." >&2
        exit 2
        ;;
    esac
done

# perf is optional: Ubuntu has it only for its own kernels.
installable_perf() {
    [ -n "$wants_perf" ] || return 0
    /usr/bin/perf --version >/dev/null 2>&1 && return
    for package in "linux-tools-$(uname -r)" linux-perf; do
        if apt-get --simulate install "$package" 2>/dev/null | grep -q "^Inst $package "; then
            echo " $package"
            return
        fi
    done
}

# ROS 1 is optional too: the newest releases no longer have it.
installable_ros1() {
    [ -n "$wants_ros1" ] || return 0
    [ -e /usr/include/ros/ros.h ] && [ -x /usr/bin/rosmaster ] && return
    set -- libroscpp-dev libstd-msgs-dev python3-rosmaster
    ! apt-get --simulate install "$@" 2>/dev/null | grep -q "^Inst " || echo " $*"
}

optional=$(installable_perf)$(installable_ros1)
[ -n "$missing$optional" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get. Install its equivalents of these packages:$missing" >&2
    exit 1
fi

sudo=
if [ "$(id -u)" = 0 ]; then
    echo "Installing system packages:$missing$optional"
elif command -v sudo >/dev/null; then
    echo "Using sudo to install system packages:$missing$optional"
    sudo=sudo
elif [ -z "$missing" ]; then
    exit 0
else
    echo "This system has no sudo. As root, run: apt-get install --no-install-recommends$missing$optional" >&2
    exit 1
fi

apt_get() {
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -q -y -o DPkg::Lock::Timeout=300 --no-install-recommends "$@" 9<&-
}

# One dead third-party source fails the update, though the packages may still install.
apt_get update || echo "Going on with the package lists that are there." >&2
# shellcheck disable=SC2086 # a list of words
[ -z "$missing" ] || apt_get install $missing
# labgrid's exporter needs only the program. The package's service would offer this host's serial ports.
case "$missing " in *" ser2net "*) [ ! -d /run/systemd/system ] || $sudo systemctl disable --now ser2net || true ;; esac
perf=$(installable_perf)
[ -z "$perf" ] || apt_get install "${perf# }" || echo "Going on without perf: its tests will skip." >&2
ros1=$(installable_ros1)
# shellcheck disable=SC2086 # a list of words
[ -z "$ros1" ] || apt_get install $ros1 || echo "Going on without ROS 1: its tests will skip." >&2
