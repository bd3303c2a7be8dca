#!/bin/sh
# Installs what only hilbench's own tests need: a browser, Google Benchmark, OpenSSH's server, and Allure 3 beside the demo's Allure 2.
set -eu
allure_version=3.18.0

# Ubuntu has Chromium only as a snap, which cannot read the tests' temporary folders.
if [ -r /etc/os-release ] && grep -qx 'ID=debian' /etc/os-release; then
    scripts/install-packages.sh chromium:chromium chromedriver:chromium-driver
fi

# Only unpacked: the installed package would open this host to logins.
if command -v apt-get >/dev/null && [ ! -x .venv/openssh/usr/sbin/sshd ]; then
    scripts/install-packages.sh libwrap0:libwrap0
    mkdir -p .venv/openssh
    (cd .venv/openssh && apt-get -qq download openssh-server && dpkg -x ./*.deb . && rm ./*.deb)
fi

if command -v apt-get >/dev/null && [ ! -e /usr/include/benchmark/benchmark.h ]; then
    scripts/install-packages.sh /usr/include/benchmark/benchmark.h:libbenchmark-dev
fi

if ! node -e 'const [major, minor] = process.versions.node.split(".").map(Number); process.exit(+(major * 100 + minor < 2019))'; then
    echo "Allure 3 needs Node 20.19 or later, so its tests will skip." >&2
    exit 0
fi

allure=allure-$allure_version/node_modules/allure/cli.js
if [ ! -x .venv/bin/allure3 ] || [ "$(readlink .venv/bin/allure3)" != "../$allure" ]; then
    echo "Installing Allure $allure_version into .venv/"
    mkdir -p ".venv/allure-$allure_version"
    npm install --prefix ".venv/allure-$allure_version" --no-save --ignore-scripts --no-audit --no-fund \
        --loglevel error "allure@$allure_version"
    chmod +x ".venv/$allure"
    ln -sf "../$allure" .venv/bin/allure3
fi
