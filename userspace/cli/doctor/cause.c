// SPDX-License-Identifier: MIT
#include "base/proc.h"
#include "cli/ui/cli.h"
#include "cause.h"

const struct cause_words causes[] = {
	[CAUSE_NONE] = {},
#define CAUSE(name, id, is_minor, problem, mend) { id, problem, mend, is_minor },
#include "causes.h"
#undef CAUSE
};

static const struct {
	/* In the ID or ID_LIKE of os-release(5). */
	const char *system;
	enum cause cause;
	const char *mend;
} other_mends[] = {
	{ "ubuntu", CAUSE_NO_PERF, "sudo apt install linux-tools-common linux-tools-$(uname -r)" },
	{ "ubuntu", CAUSE_PERF_STUB, "sudo apt install linux-tools-$(uname -r)" },
	{ "fedora", CAUSE_NO_PERF, "sudo dnf install perf" },
	{ "fedora", CAUSE_PERF_STUB, "sudo dnf reinstall perf" },
	{ "fedora", CAUSE_NO_HEADERS, "sudo dnf install kernel-devel-$(uname -r)" },
};

static bool runs_on(const char *system)
{
	pm_for_each_line(line, fopen("/etc/os-release", "re"))
		if (!strncmp(line.at, "ID", 2) && strstr(line.at, system))
			return true;
	return false;
}

const char *cause_mend(enum cause cause)
{
	for (size_t i = 0; i < ARRAY_SIZE(other_mends); i++)
		if (other_mends[i].cause == cause && runs_on(other_mends[i].system))
			return other_mends[i].mend;
	return causes[cause].mend;
}

const char *cause_advice(enum cause cause)
{
	static char text[512];

	snprintf(text, sizeof(text), "%s; try:\n  %s", causes[cause].problem, cause_mend(cause));
	return text;
}

int cause_needs_module(const char *what, enum cause cause)
{
	if (!cause)
		return cli_error("%s needs the module; leave out --no-module", what);
	return cli_error("%s needs the module, but %s", what, cause_advice(cause));
}

void cause_warn(enum cause cause)
{
	if (cause)
		cli_warn("%s", cause_advice(cause));
}
