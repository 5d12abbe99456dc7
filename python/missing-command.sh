#!/bin/sh
# Installed as the tosart command where the libraries that it needs were missing at build time.
cat >&2 <<'END'
tosart: the Python package was built without this command, which needs jansson, minizip and zlib.
On Debian or Ubuntu: apt install libjansson-dev libminizip-dev zlib1g-dev
Then install tosart again, with pip's --force-reinstall --no-cache-dir.
END
exit 2
