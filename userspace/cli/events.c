// SPDX-License-Identifier: MIT
#include "cli/doctor/cause.h"
#include "cli/run/child.h"
#include "cli/run/spelling.h"
#include "cli/ui/cli.h"
#include "base/out.h"
#include "trigger/keeper/session.h"

static const char help[] =
	"Usage: perfmark events [--format text|json] [EVENT | GROUP | usdt:FILE]\n"
	"List perfmark's perf events, spelled for the installed perf.\n"
	"\n"
	"Newer perfs pull a named event out of a group with hardware events, and need a\n"
	"numeric spelling there. Given a GROUP in braces, print it in the spelling that\n"
	"keeps it whole, or fail if there is none. Given an EVENT, such as mark or\n"
	"gate,id=3, print that one's spelling. Given usdt:FILE, list that file's USDT\n"
	"probes as triggers, with their arguments.\n"
	"\n"
	"      --format FMT   text, or json for one object a line\n"
	"\n"
	"Example:\n"
	"  perf stat -e \"$(perfmark events '{perfmark/gate/,instructions}')\" ./bench\n";

#define TRACEPOINT "perfmark:mark"

static const struct {
	const char *name;
	const char *meaning;
} events[] = {
	{ "perfmark/mark/", "a sample for each mark" },
	{ "perfmark/mark,buffered=1/", "the same marks, many to a sample" },
	{ "perfmark/clock/", "periodic snapshots of all clocks" },
	{ "perfmark/raw_time/", "CLOCK_MONOTONIC_RAW, for a :S group" },
	{ "perfmark/sleep/", "a sample for each sleep" },
	{ "perfmark/wake/", "a sample of each thread that ends a sleep" },
	{ "perfmark/gate/", "leads a group that runs in a gate" },
	{ TRACEPOINT, "the marks, as a tracepoint" },
};

static char *spell(const char *event, int version)
{
	return strcmp(event, TRACEPOINT) ? spell_for_group(event, version) : strdup(event);
}

static void print_json(const char *event, const char *spelling, const char *meaning)
{
	json_begin_line(&out_stdout);
	json_str(&out_stdout, "event", event);
	json_str(&out_stdout, "spelling", spelling);
	if (meaning)
		json_str(&out_stdout, "meaning", meaning);
	json_end_line(&out_stdout);
}

static int print_one(const char *event, int version, bool json)
{
	struct pm_error error = { "" };
	char *spelling = strchr(event, '{') ? spell_list(event, version, &error) :
					      spell(event, version);

	if (!spelling && !*error.text)
		cli_usage_error("'%s' is not one of perfmark's events, or has a wrong term", event);
	if (!spelling)
		return cli_error("%s; perfmark stat -e takes any group behind a gate", error.text);
	/* Nothing tells what it will be grouped with. */
	if (!strchr(event, '{') && strstr(spelling, "gate") && cpu_is_hybrid()) {
		free(spelling);
		return cli_error(NO_GATE_ON_HYBRID "; give the whole group, or use perfmark stat -e");
	}
	if (json)
		print_json(event, spelling, NULL);
	else
		out_printf(&out_stdout, "%s\n", spelling);
	free(spelling);
	return EXIT_SUCCESS;
}

static int print_all(int version, bool json)
{
	if (!json)
		out_printf(&out_stdout, "%-26s %-26s %s\n", "EVENT", "IN A GROUP", "MEANING");
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		char *spelling = spell(events[i].name, version);

		if (!spelling)
			return cli_error("out of memory");
		if (json)
			print_json(events[i].name, spelling, events[i].meaning);
		else
			out_printf(&out_stdout, "%-26s %-26s %s\n", events[i].name, spelling,
				   events[i].meaning);
		free(spelling);
	}
	if (cpu_is_hybrid())
		cli_note(NO_GATE_ON_HYBRID "; perfmark stat -e gates them");
	if (!version)
		cli_note("found no perf to ask; these spellings suit every version");
	cause_warn(diagnose_module());
	return EXIT_SUCCESS;
}

static void print_probe(const char *trigger, const char *operands, bool json)
{
	if (json) {
		json_begin_line(&out_stdout);
		json_str(&out_stdout, "trigger", trigger);
		json_str(&out_stdout, "arguments", operands);
		json_end_line(&out_stdout);
		return;
	}
	out_text(&out_stdout, trigger, strlen(trigger));
	out_str(&out_stdout, *operands ? "  " : "");
	out_text(&out_stdout, operands, strlen(operands));
	out_char(&out_stdout, '\n');
}

static int print_probes(const char *name, bool json)
{
	char path[PATH_MAX];
	int nr = elf_list_usdt(access(name, F_OK) && child_find(name, path) ? path : name, print_probe,
			       json);

	if (nr <= 0)
		return cli_error("%s: %s", name, nr ? strerror(-nr) : "it has no USDT probes");
	return EXIT_SUCCESS;
}

int cmd_events(int argc, char **argv)
{
	bool json = false;
	const struct cli_option options[] = { { "format", .json = &json }, {} };

	cli_take_options(argc, argv, options, help);
	if (argc - optind > 1)
		cli_usage_error("unexpected argument '%s'", argv[optind + 1]);
	if (optind < argc && !strncmp(argv[optind], "usdt:", strlen("usdt:")))
		return print_probes(argv[optind] + strlen("usdt:"), json);
	if (optind < argc)
		return print_one(argv[optind], installed_perf_version(), json);
	return print_all(installed_perf_version(), json);
}
