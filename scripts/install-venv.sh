#!/bin/sh
# Brings .venv/ up to date: the package, its pinned dependencies, and Allure.
# Usage: install-venv.sh [EXTRA], where EXTRA is one of pyproject.toml's optional dependency groups.
set -eu
extra=${1-}
python=${PYTHON:-python3}
allure_version=2.46.2

# Under `make -j`, two runs of pip must not write to .venv/ at once.
exec 9<"$0"
flock 9

if [ ! -x .venv/bin/pip ]; then
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
        echo "hilbench needs Python 3.10 or later. Name one, as in: make PYTHON=python3.12" >&2
        exit 1
    fi
    "$python" -m venv .venv
fi

stamp=.venv/installed${extra:+-$extra}
wanted=$(cat pyproject.toml constraints.txt | cksum)
if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
    echo "Installing hilbench and its ${extra:+$extra }dependencies into .venv/"
    .venv/bin/pip install --quiet --disable-pip-version-check --no-compile \
        --constraint constraints.txt --editable ".${extra:+[$extra]}"
    # pip would use one core, and spend half of the time on the packages' own tests.
    .venv/bin/python -m compileall -qq -j 0 -x /tests/ .venv/lib || true
    echo "$wanted" >"$stamp"
fi

# The link leads past npm's wrapper, so Allure runs on Java alone, whatever the age of Node.
allure=allure-$allure_version/node_modules/allure-commandline/dist/bin/allure
if [ ! -x .venv/bin/allure ] || [ "$(readlink .venv/bin/allure)" != "../$allure" ]; then
    echo "Installing Allure $allure_version into .venv/"
    mkdir -p ".venv/allure-$allure_version"
    npm install --prefix ".venv/allure-$allure_version" --no-save --ignore-scripts --no-audit --no-fund \
        --loglevel error "allure-commandline@$allure_version"
    chmod +x ".venv/$allure"
    ln -sf "../$allure" .venv/bin/allure
fi

# Under PYTHONDONTWRITEBYTECODE, as in many containers, each pytest would compile labgrid and hilbench afresh.
if [ -n "${PYTHONDONTWRITEBYTECODE-}" ]; then
    unset PYTHONDONTWRITEBYTECODE
    .venv/bin/python -m compileall -q plugins/hilbench plugins/tests/support
    .venv/bin/pytest --help >/dev/null
fi
