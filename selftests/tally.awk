# SPDX-License-Identifier: MIT
#
# Usage: awk -v place=NAME [-v tests=N] -f tally.awk EXPECTED_SKIPS LOG
#
# Judges the output of exec.sh. Prints a line for each test program, the output
# of those that fail, and last "N passed, N failed, N skipped". Whatever keeps a
# program from reporting every case of its plan counts as a failure.

function fail(why)
{
	failed++
	verdict = verdict sprintf("FAIL  %s %s: %s\n", place, test, why)
}

function skip(name,    i)
{
	for (i = 1; i <= rules; i++) {
		if (place ~ rule_place[i] && test ~ rule_test[i] && name ~ rule_case[i]) {
			skipped++
			return
		}
	}
	fail("unexpected skip of " name)
}

function finish(status, seconds)
{
	if (status == 124)
		fail("timed out after " seconds " s")
	else if (status == "")
		fail("never finished")
	else if (plan == 0)
		fail("planned no case; exit status " status)
	else if (cases != plan)
		fail("reported " cases " of " plan " cases; exit status " status)
	else if (status != 0 && verdict == "")
		fail("exit status " status)
	else if (sanitized && verdict == "")
		fail("a sanitizer reported an error")

	if (verdict != "" || verbose)
		printf "%s%s", output, verdict
	if (verdict == "")
		printf "ok    %-7s %-36s %3d cases %3d s\n", place, test, cases, seconds
	test = ""
	finished++
}

FILENAME == ARGV[1] {
	if (NF && $1 !~ /^#/) {
		rule_place[++rules] = "^(" $1 ")$"
		rule_test[rules] = "^(" $2 ")$"
		rule_case[rules] = "^(" $3 ")$"
	}
	next
}

/^== start / {
	test = $3
	plan = cases = sanitized = 0
	output = verdict = ""
	next
}

/^== exit / {
	finish($3, $4)
	next
}

# The guest itself went wrong: a kernel warning, a crash or a time-out.
/^== guest / {
	if (test != "")
		finish("")
	guest_status = $3
	next
}

test == "" { if (NF) print; next }

NF { output = output "    " $0 "\n" }
/^1\.\.[0-9]+/ { plan = substr($1, 4) + 0 }
/ERROR: [A-Za-z]+Sanitizer|: runtime error: / { sanitized = 1 }
/^not ok [0-9]/ { cases++; fail($4) }
/^ok [0-9].*# (SKIP|XFAIL)/ { cases++; skip($3); next }
/^ok [0-9]/ { cases++; passed++ }

END {
	if (test != "")
		finish("")
	test = "run"
	verdict = ""
	if (guest_status)
		fail("the guest ended with status " guest_status)
	else if (finished < tests)
		fail("only " (finished + 0) " of " tests " programs ran")
	printf "%s%d passed, %d failed, %d skipped\n", verdict, passed, failed, skipped
	exit failed > 0
}
