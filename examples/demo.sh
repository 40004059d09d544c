#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: demo.sh [DIRECTORY]
#
# What "make demo" runs in a guest: an ordinary user finds out why 20 of the example
# server's 10,000 requests are slow. The results end up in the checkout,
# in build/demo unless another directory is named.

set -euo pipefail

flamegraph=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
results=${1:-build/demo}
slow=(--span request --slowest 20)

show()
{
	printf '\n$ %s\n' "$*"
	as_user "$@" 2>&1
}

cd "$(mktemp -d)"
chmod 777 .
cp "$PERFMARK_BUILD/examples/server" .

echo "Linux $(uname -r) with perfmark.ko, $(perf --version), as the user $(as_user id -un)"
show perfmark record --sleep -F 1000 -- ./server
show perfmark explain "${slow[@]}"
show perfmark report --tree --span request --slowest 2
show perfmark export --format folded --stacks both "${slow[@]}" -o slow.folded
show perfmark filter "${slow[@]}" -o slow.data
show perfmark export --format chrome -o timeline.json

mkdir -p "$PERFMARK_SRC/$results"
perl "$flamegraph" --title 'The 20 slowest requests' --countname ns --hash slow.folded >slow.svg
install -m 644 -t "$PERFMARK_SRC/$results" perf.data slow.data slow.folded slow.svg timeline.json
(($#)) && exit
cp --backup=simple --suffix=.old perf.data "$PERFMARK_SRC"
cat <<END

Left in this checkout:
  perf.data                  the recording; try build/bin/perfmark explain --span request
  build/demo/slow.svg        a flame graph of the slow requests; open it in a browser
  build/demo/timeline.json   the whole run, for Perfetto or speedscope
END
