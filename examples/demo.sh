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

# top_functions TITLE: the server's functions that weigh most in the folded stacks on its input.
top_functions()
{
	echo "$1"
	awk 'match($0, /parse_request|[a-z]+_index|[a-z_]+_journal|render_reply/) {
		sum[substr($0, RSTART, RLENGTH)] += $NF }
	     { all += $NF }
	     END { for (name in sum) printf "  %5.1f%%  %s\n", 100 * sum[name] / all, name }' |
		sort -rn | sed -n 1,3p
}

sum_up()
{
	grep -Ev '\[(asleep|preempted)\]' "$1" | top_functions "Running in:"
	grep -F '[asleep]' "$1" | top_functions "Asleep in:"
}

cd "$(mktemp -d)"
chmod 777 .
cp "$PERFMARK_BUILD/examples/server" .

echo "Linux $(uname -r) with perfmark.ko, $(perf --version), as the user $(as_user id -un)"
show perfmark record --sleep -F 1000 -- ./server
printf '\n$ perfmark decode | head\n'
perfmark decode | head
show perfmark report --tree --span request --slowest 4

show perfmark export --format folded --stacks both -o all.folded
sum_up all.folded
show perfmark export --format folded --stacks both "${slow[@]}" -o slow.folded
sum_up slow.folded
show perfmark filter "${slow[@]}" -o slow.data
show perfmark export --format chrome -o timeline.json

mkdir -p "$PERFMARK_SRC/$results"
perl "$flamegraph" --title 'The 20 slowest requests' --countname ns --hash slow.folded >slow.svg
install -m 644 -t "$PERFMARK_SRC/$results" perf.data slow.data {all,slow}.folded slow.svg timeline.json
(($#)) && exit
cp --backup=simple --suffix=.old perf.data "$PERFMARK_SRC"
cat <<END

Left in this checkout:
  perf.data                  the recording; try build/bin/perfmark report --span request
  build/demo/slow.svg        a flame graph of the slow requests; open it in a browser
  build/demo/timeline.json   the whole run, for Perfetto or speedscope
END
