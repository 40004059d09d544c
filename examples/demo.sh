#!/bin/bash
# SPDX-License-Identifier: MIT
#
# What "make demo" runs in a guest: an ordinary user records the compress example
# with stock perf and decodes the marks. The recording ends up in the checkout.

set -euo pipefail

show()
{
	printf '\n$ %s\n' "$*"
	as_user "$@" 2>&1
}

cd "$(mktemp -d)"
chmod 777 .
cp "$PERFMARK_BUILD/examples/compress" .

echo "Linux $(uname -r) with perfmark.ko, $(perf --version), as the user $(as_user id -un)"
show perf record -R -e perfmark/mark/ ./compress /usr/bin/{tar,grep,sed,gzip}
show perfmark decode
show perfmark info

cp --backup=simple --suffix=.old perf.data "$PERFMARK_SRC"
echo
echo "The recording is in ./perf.data. Read it here with: build/bin/perfmark decode"
