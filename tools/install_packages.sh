#!/bin/sh
# Installs the Debian or Ubuntu packages that the given lists name, if they are missing.
set -eu

wanted=$(sed 's/#.*//' "$@")
if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get. If the next step fails, install its equivalents of:" $wanted >&2
    exit 0
fi

missing=
for package in $wanted; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=
if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "Some packages are missing. As root, run: apt-get install$missing" >&2
        exit 1
    fi
    as_root=sudo
fi
echo "Installing$missing"
$as_root apt-get -qq update || echo "Going on with the package lists that there are." >&2
$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 --no-install-recommends \
    install $missing >/dev/null
