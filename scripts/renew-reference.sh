#!/bin/sh
# Writes the pages in docs/reference/ from the code.
set -eu
cd "$(dirname "$0")/.."
PYTHONPATH=plugins/tests exec .venv/bin/python -m support.reference
