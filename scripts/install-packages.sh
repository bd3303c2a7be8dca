#!/bin/sh
# Installs the Debian or Ubuntu packages that are missing, and does nothing if none is.
# Usage: install-packages.sh [PROGRAM:PACKAGE]...
set -eu

missing=
want() { case "$missing " in *" $1 "*) ;; *) missing="$missing $1" ;; esac }

# A virtual board sees the host's /usr alone, so these must be there.
for pair in busybox:busybox bwrap:bubblewrap cyclictest:rt-tests dropbear:dropbear-bin ip:iproute2 \
    iperf3:iperf3 mount:mount ps:procps ser2net:ser2net ssh:openssh-client stress:stress stress-ng:stress-ng \
    sudo:sudo fio:fio ping:iputils-ping; do
    [ -x "/usr/bin/${pair%:*}" ] || [ -x "/usr/sbin/${pair%:*}" ] || want "${pair#*:}"
done
for pair in git:git java:default-jre-headless npm:npm shellcheck:shellcheck "$@"; do
    command -v "${pair%:*}" >/dev/null || want "${pair#*:}"
done
[ -x .venv/bin/pip ] || "${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null || want python3-venv

# ROS 2 packages are built on the virtual board, and some variants preload tcmalloc.
if command -v apt-get >/dev/null; then
    for pair in /usr/bin/cmake:cmake /usr/bin/g++:g++ /usr/bin/make:make /usr/bin/python3-config:python3-dev \
        /usr/include/openssl/ssl.h:libssl-dev /usr/lib/python3/dist-packages/em.py:python3-empy; do
        [ -e "${pair%:*}" ] || want "${pair#*:}"
    done
    /usr/bin/python3 -c 'import ensurepip' 2>/dev/null || want python3-venv
    set -- /usr/lib/*/libtcmalloc_minimal.so.4 /usr/lib64/libtcmalloc_minimal.so.4
    [ -e "$1" ] || [ -e "$2" ] || want libtcmalloc-minimal4

    [ -x /usr/bin/qemu-system-aarch64 ] || want qemu-system-arm
    [ -x /usr/bin/fakeroot ] || want fakeroot
    [ -x /usr/sbin/mke2fs ] || [ -x /sbin/mke2fs ] || want e2fsprogs
    # One compiler for both the meter's firmware and the arm64 kernel module.
    [ -x /usr/bin/clang ] || want clang
    [ -x /usr/bin/ld.lld ] || want lld
fi

# perf is optional: Ubuntu has it only for its own kernels.
installable_perf() {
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
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -q -y -o DPkg::Lock::Timeout=300 --no-install-recommends "$@"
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
