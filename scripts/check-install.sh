#!/bin/bash
# Installs hilbench as a user would, outside the checkout: from a wheel on Python 3.10, and from the last commit's
# git URL on the newest Python at hand. In each, the starter project and the unit tests must pass.
# Of each library that has two bounds in pyproject.toml, the first gets the lowest version and the second the highest.
set -euo pipefail
shopt -s globstar failglob
unset PYTHONDONTWRITEBYTECODE
root=$PWD
# Those that need no board. The tests of damaged outputs are slow, and run the same readers.
unit_tests=(budget cli/test_commands.py formats history/test_{gate,history_commands,provenance,store}.py measurement
    report/test_{markdown,pages}.py schedule/test_shares.py test_public_names.py)
internals_tests=("$root"/plugins/tests/**/test_*internals*.py)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

sed -nE 's/^ *"([a-z-]+)>=([0-9.]+),<[0-9.]+",$/\1==\2/p' pyproject.toml >"$work/floors"
mapfile -t bounded < <(cut -d = -f 1 "$work/floors")
# allure-pytest names its own version of allure-python-commons.
grep -vf <(printf '^%s==\n' "${bounded[@]:?}" allure-python-commons) constraints.txt >"$work/highest.txt"
cat "$work/highest.txt" "$work/floors" >"$work/lowest.txt"

pythons=$(scripts/pythons.sh)
read -r oldest_version oldest <<<"$(head -n 1 <<<"$pythons")"
read -r _ newest <<<"$(tail -n 1 <<<"$pythons")"
if [ "$oldest_version" != 3.10 ]; then
    if ! command -v micromamba >/dev/null; then
        echo "This check needs Python 3.10. Put python3.10 on PATH, or install pyenv's or micromamba." >&2
        exit 1
    fi
    micromamba create --quiet --yes --prefix "$work/python" --channel conda-forge python=3.10
    oldest=$work/python/bin/python
fi

# check NAME PYTHON REQUIREMENT CONSTRAINTS
check() {
    mkdir "$work/$1" && cd "$work/$1"
    "$2" -m venv env
    export PATH=$PWD/env/bin:$PATH
    echo "$(python --version), from $3"
    pip install --quiet --disable-pip-version-check --no-compile --constraint "$4" "$3" hypothesis markdown-it-py
    pip freeze | grep -if <(printf '^%s==\n' "${bounded[@]}")
    installed=$(python -c 'import hilbench; print(hilbench.__path__[0])')
    ls "$PWD/env/${installed#"$PWD/env/"}/py.typed" "$installed"/../pytest_hilbench-*/licenses/LICENSE
    hilbench init project
    # Both checks run at once, and one's load must not disturb the other's measurement.
    (cd project && flock "$work/board.lock" pytest --lg-env places/virtual.yaml)
    (cd project && flock "$work/board.lock" pytest --lg-env places/virtual.yaml -n auto)
    pytest -q -p no:cacheprovider --ignore-glob="$root/plugins/tests/*damage*" \
        "${unit_tests[@]/#/$root/plugins/tests/}" "${internals_tests[@]}"
}

.venv/bin/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$work" .
(check wheel "$oldest" "$work"/*.whl "$work/lowest.txt") >"$work/wheel.log" 2>&1 &
wheel=$!
(check git "$newest" "git+file://$root" "$work/highest.txt") >"$work/git.log" 2>&1 &
git=$!

status=0
wait "$wheel" || status=1
wait "$git" || status=1
cat "$work/wheel.log" "$work/git.log"
exit "$status"
