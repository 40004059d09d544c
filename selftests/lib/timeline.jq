# SPDX-License-Identifier: MIT
#
# Prints what a viewer would get wrong in a timeline, and so nothing for a good one. Like the
# viewers, jq has only doubles.

# The slices of a row that neither lie inside those before them nor follow them.
def overlaps:
	reduce sort_by(.from, -.to)[] as $slice ({ open: [], bad: [] };
		.open |= map(select(. > $slice.from)) |
		.bad += [select(.open[-1] and .open[-1] < $slice.to) | $slice.name] |
		.open += [$slice.to]) | .bad[];

def rows: map(select(.ph == "X")) | group_by(.pid, .tid)[];

.traceEvents |
(.[] | select(.ts < 0 or .ts + (.dur // 0) >= pow(2; 42)) | "no exact time: \(.name)"),
# Perfetto makes nanoseconds of the begin and the duration, and speedscope adds them as they are.
(rows | map({ name, from: (.ts * 1000 | floor), to: ((.ts * 1000 | floor) + (.dur * 1000 | floor)) }) |
 "overlaps in Perfetto: \(overlaps)"),
(rows | (map(.ts) | min) as $first | map({ name, from: (.ts - $first), to: (.ts - $first + .dur) }) |
 "overlaps in speedscope: \(overlaps)"),
# The Firefox profiler takes the first name, and pairs async events by their names.
(map(select(.ph == "M")) | group_by(.name, .pid, .tid)[] | select(length > 1) |
 "several names: \(map(.args.name) | join(", "))"),
(map(select(.cat == "async")) | group_by(.id) |
 map(.[0] + { from: .[0].ts, to: .[1].ts }) | group_by(.pid, .tid, .name)[] |
 "overlaps in Firefox: \(overlaps)")
