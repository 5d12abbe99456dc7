#!/bin/sh
# Usage: fetch_arm_packages.sh FOLDER PACKAGE...
# Unpacks Debian's arm64 builds of the packages into FOLDER. It leaves the system's own package lists alone.
set -eu
mkdir -p "$1/apt/lists/partial"
root=$(cd "$1" && pwd)
shift

apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$root/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$root/apt" "$@"
}
cd "$root/apt"
apt update || echo "Going on with the package lists that there are." >&2
apt download "$@"
for archive in *.deb; do
    dpkg-deb --extract "$archive" "$root"
done
cd "$root" && rm -r apt
