# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Workers, and the rounds that they take in turns. Runs in a scratch directory.
#
# A side is "WORKER:CASE". In a block the sides take turns of several rounds, and
# each keeps its fastest round. A round is so short that some go uninterrupted,
# but pays for all the flushes of its marks.
# Ratios are taken within a block, and a row is their median and range.

blocks=$((${BLOCKS:-0} ? BLOCKS : 7))
turns=3
rounds=10

# Recorders and this script stay on CPU 0.
cpu=$(($(nproc) - 1))
worker=(taskset -c "$cpu" "$PERFMARK_BUILD/bench/worker")

declare -A pids requests answers events

die()
{
	echo "bench: $*" >&2
	exit 1
}

# start WORKER [COMMAND...]: starts a worker, under a command such as a recorder.
start()
{
	local name=$1 request answer

	rm -f "$name".{in,out}
	mkfifo "$name".{in,out}
	"${@:2}" "${worker[@]}" <"$name.in" >"$name.out" 2>"$name.log" &
	exec {request}>"$name.in" {answer}<"$name.out"
	pids[$name]=$! requests[$name]=$request answers[$name]=$answer events[$name]=0
}

stop()
{
	local name request answer

	for name; do
		request=${requests[$name]} answer=${answers[$name]}
		echo quit >&"$request"
		wait "${pids[$name]}" || die "$name failed: $(<"$name.log")"
		exec {request}>&- {answer}<&-
		unset "requests[$name]"
	done
}

# turn SIDE COUNT: sets $ns, and adds to its worker's events.
turn()
{
	local name=${1%:*} made

	echo "${1#*:} $2 $rounds" >&"${requests[$name]}"
	read -r ns made <&"${answers[$name]}" || die "$1 failed: $(<"$name.log")"
	events[$name]=$((events[$name] + made))
}

# block NUMBER SIDE=COUNT...: $label, if set, is added to the sides' names.
block()
{
	local i side ns

	for ((i = 0; i < turns; i++)); do
		for side in "${@:2}"; do
			turn "${side%=*}" "${side#*=}"
			echo "${side%=*}${label:-} $1 $ns"
		done
	done >>rounds
}

# interleave SIDE=COUNT...
interleave()
{
	local number

	for ((number = 0; number < blocks; number++)); do
		block "$number" "$@"
	done
}

# figures EXPRESSION SIDE...: for each block, an awk expression of the sides a, b, c and d.
figures()
{
	awk -v blocks="$blocks" -v sides="${*:2}" '
	!(($1, $2) in best) || $3 < best[$1, $2] { best[$1, $2] = $3 }
	END {
		split(sides, side)
		for (i = 0; i < blocks; i++) {
			a = best[side[1], i]; b = best[side[2], i]
			c = best[side[3], i]; d = best[side[4], i]
			print ('"$1"')
		}
	}' rounds
}

# typical EXPRESSION SIDE...
typical()
{
	# shellcheck disable=SC2154 # from table.sh
	figures "$@" | spread | awk "$brief"'{ print brief($2) }'
}

# ratio LABEL TARGET SIDE SIDE: a row for the first side's time over the second's.
ratio()
{
	figures 'a / b' "$3" "$4" | row "$1" "$2" "$(typical a "$3") / $(typical a "$4")"
}

# recorded WHAT FOUND MADE [PERCENT]: ends the run unless FOUND is MADE, give or take.
recorded()
{
	local excess=$((${2:-0} - $3))

	(($3 && ${excess#-} * 100 <= $3 * ${4:-0})) || die "$1 recorded ${2:-none} of $3 events"
	[[ ! ${V:-} ]] || echo "$1: $3 events made, $2 recorded" >&2
}
