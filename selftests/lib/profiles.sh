# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Recording with perfmark record, and reading profiles. Source it after lib.sh.

# Build ids and BPF events cost seconds under emulation, and no test needs them.
# shellcheck disable=SC2034 # for the tests
perfmark_record=(perfmark record --no-buildid --no-buildid-cache --no-bpf-event)

# weight_of FILE REGEX: the summed weights of the folded stacks that match.
weight_of()
{
	awk -v pattern="$2" '$0 ~ pattern { sum += $NF } END { printf "%.0f\n", sum }' "$1"
}

# share_of FILE REGEX: the CPU samples that match, in percent of all CPU samples.
share_of()
{
	grep -Ev '\[(asleep|preempted|throttled|not sampled)\] ' "$1" >"$1.part"
	echo $((100 * $(weight_of "$1.part" "$2") / $(weight_of "$1.part" .)))
}

# sleep_share_of FILE REGEX: the same for sleeps.
sleep_share_of()
{
	grep -F '[asleep] ' "$1" >"$1.part"
	echo $((100 * $(weight_of "$1.part" "$2") / $(weight_of "$1.part" .)))
}

# shellcheck disable=SC2034 # for the tests
burner=$PERFMARK_PROGS/burner

# share REGEX: the stacks in ./folded that match, in percent of all.
share()
{
	echo $((100 * $(weight_of folded "$1") / $(weight_of folded .)))
}

# make_other_build: ./other, a build in which hot() is called wrong(). It starts an empty ~/.debug.
make_other_build()
{
	printf '\4\0\0\0\24\0\0\0\3\0\0\0GNU\0%s' "id of another build." >note
	objcopy --redefine-sym hot=wrong --update-section .note.gnu.build-id=note "$burner" other
	export HOME=$PWD
}

# write_folded OPTION...: exports perf.data to ./folded.
write_folded()
{
	perfmark export --format folded "$@" -o folded
}
