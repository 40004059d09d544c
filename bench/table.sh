# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# The Markdown table that all benchmarks print into.

table_head()
{
	echo '| Case | Figure | Range | ns | Target | Result |'
	echo '|---|--:|--:|--:|---|---|'
}

# The least, the median and the greatest of the numbers on standard input.
spread()
{
	sort -g | awk '{ value[NR] = $1 }
		END { if (!NR) exit 1; print value[1], value[int((NR + 1) / 2)], value[NR] }'
}

# For awk: three digits, and no exponent.
brief='function brief(x) { return sprintf(x * x < 100 && x != int(x) ? "%.2f" : \
	x * x < 10000 && x != int(x) ? "%.1f" : "%.0f", x) }'

# row LABEL [TARGET [TIMES]]: the median and the range of the numbers on standard
# input. TARGET is "at least N", "at most N" or "under N", for the figure as printed.
row()
{
	spread | awk -v label="$1" -v target="${2:-}" -v times="${3:-}" "$brief"'
	function meets(x) {
		x = brief(x) + 0
		return target ~ /^at least/ ? x >= bound : target ~ /^at most/ ? x <= bound : x < bound
	}
	{
		words = split(target, word)
		bound = word[words] + 0
		result = !words ? "" : meets($2) ? "met" : "missed"
		if (words && meets($1) != meets($3))
			result = result ", within the range"
		printf "| %s | %s | %s | %s | %s | %s |\n", label, brief($2),
			brief($1) == brief($3) ? "" : brief($1) " to " brief($3), times, target, result
	}'
}
