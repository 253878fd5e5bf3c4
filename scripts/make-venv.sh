#!/bin/sh
# Makes .venv with the given Python.
set -eu
if ! "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "graphlemon needs Python 3.11 or later. Name one: make PYTHON=python3.12 ..." >&2
    exit 1
fi
# Debian ships Python without the part that puts pip into a virtual environment.
"$1" -c 'import ensurepip' 2>/dev/null || sh "$(dirname "$0")/install.sh" "$(basename "$1")-venv"
echo "Installing graphlemon into .venv, which takes a minute or two."
"$1" -m venv .venv
