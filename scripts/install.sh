#!/bin/sh
# Installs Debian packages, or prints the one command that would.
set -eu
command="apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $*"

if ! command -v apt-get >/dev/null; then
    echo "Install these with your package manager (the names are Debian's): $*" >&2
    exit 1
elif [ "$(id -u)" = 0 ]; then
    echo "Installing system packages: $*"
    sh -c "$command" >/dev/null
elif sudo -n true 2>/dev/null; then
    echo "Installing system packages, with sudo: $*"
    sudo sh -c "$command" >/dev/null
else
    echo "Some system packages are missing. Run this, and then make again:" >&2
    echo "    sudo sh -c '$command'" >&2
    exit 1
fi
