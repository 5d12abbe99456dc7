#!/bin/sh
# Usage: build_musl_cmocka.sh FOLDER
# Builds Debian's source of cmocka for musl and installs it in FOLDER. It leaves the system's own package lists alone.
set -eu
mkdir -p "$1/apt/lists/partial"
root=$(cd "$1" && pwd)
cd "$root/apt"

# The sources come from wherever the system takes the binary package from.
apt-cache madison libcmocka-dev | awk -F '|' 'NR == 1 { split($3, word, " "); sub("/", " ", word[2]); print "deb-src", word[1], word[2] }' \
    >sources.list
apt() {
    apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::Etc::SourceList="$root/apt/sources.list" \
        -o Dir::Etc::SourceParts=/dev/null -o Dir::State="$root/apt" -o Dir::State::status=/dev/null \
        -o Dir::Cache="$root/apt" "$@"
}
apt update
apt source --download-only cmocka
mkdir source
tar -xf cmocka_*.orig.tar.?z -C source --strip-components=1
cmake -S source -B build --log-level=ERROR -DCMAKE_C_COMPILER=musl-gcc -DCMAKE_INSTALL_PREFIX="$root" \
    -DWITH_EXAMPLES=OFF >/dev/null
cmake --build build --target install >/dev/null
cd "$root" && rm -r apt
