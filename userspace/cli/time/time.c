// SPDX-License-Identifier: MIT
#include <perfmark.h>

#include "cli/doctor/cause.h"
#include "time.h"

static const char time_help[] =
	"Usage: perfmark time now|fit|convert|merge [OPTION...]\n"
	"Translate between perf's clock, the POSIX clocks and a program's own.\n"
	"\n"
	"  now      read all clocks together\n"
	"  fit      say how a recording's clocks ran: offset, drift, residual, steps\n"
	"  convert  convert time values, each with an error bound\n"
	"  merge    list log files and marks in true order\n"
	"\n"
	"'perfmark time PART --help' describes one.\n"
	"\n"
	"Example:\n"
	"  perf record -R -e perfmark/mark/ -e perfmark/clock/ -- sh -c 'date -Ins > app.log'\n"
	"  perfmark time merge app.log\n";

static const char now_help[] =
	"Usage: perfmark time now [--format text|json] [--sync]\n"
	"Read all clocks together. Only sched needs the module.\n"
	"\n"
	"      --format FMT   text, or json for one object\n"
	"      --sync         also put the reading into whatever records this process's marks\n"
	"\n"
	"Example:\n"
	"  perfmark time now\n";

static void print_clock(const char *name, uint64_t ns, bool json)
{
	struct out *out = &out_stdout;
	char key[16];

	if (json) {
		snprintf(key, sizeof(key), "%s_ns", name);
		json_u64(out, key, ns);
		json_seconds(out, name, ns);
		return;
	}
	out_printf(out, "%-6s", name);
	out_seconds(out, ns);
	if (!strcmp(name, "real")) {
		out_char(out, ' ');
		out_date(out, ns);
	}
	out_char(out, '\n');
}

static void print_now(const struct perfmark_clocks *now, bool json)
{
	if (json)
		json_begin_line(&out_stdout);
	if (now->flags & PERFMARK_CLOCKS_HAS_SCHED)
		print_clock("sched", now->sched_ns, json);
	print_clock("raw", now->raw_ns, json);
	print_clock("mono", now->mono_ns, json);
	print_clock("boot", now->boot_ns, json);
	print_clock("real", now->real_ns, json);
	print_clock("tai", now->tai_ns, json);
	if (!json) {
		out_printf(&out_stdout, "cpu   %d\nwidth %uns\n", now->cpu, now->width_ns);
		return;
	}
	json_i64(&out_stdout, "cpu", now->cpu);
	json_u64(&out_stdout, "width_ns", now->width_ns);
	json_end_line(&out_stdout);
}

static int cmd_time_now(int argc, char **argv)
{
	struct perfmark_clocks now = { .size = sizeof(now) };
	bool json = false, sync = false;
	const struct cli_option options[] = {
		{ "format", .json = &json },
		{ "sync", .flag = &sync },
		{}
	};
	enum cause cause;
	int err;

	cli_take_options(argc, argv, options, now_help);
	if (optind < argc)
		cli_usage_error("unexpected argument '%s'", argv[optind]);
	err = sync ? perfmark_clock_sync(&now) : perfmark_clock_read(&now);
	if (err)
		return cli_error("cannot read the clocks: %s", strerror(-err));
	print_now(&now, json);
	if (now.flags & PERFMARK_CLOCKS_HAS_SCHED)
		return EXIT_SUCCESS;
	cause = diagnose_module() ?: diagnose_device();
	cli_note("no sched, which takes /dev/perfmark: %s",
		 cause ? cause_advice(cause) : strerror(-perfmark_connect()));
	return EXIT_SUCCESS;
}

int cmd_time(int argc, char **argv)
{
	static const struct {
		const char *command;
		int (*run)(int argc, char **argv);
	} parts[] = {
		{ "time now", cmd_time_now },
		{ "time fit", cmd_time_fit },
		{ "time convert", cmd_time_convert },
		{ "time merge", cmd_time_merge },
	};

	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(parts); i++) {
		if (strcmp(argv[1], parts[i].command + strlen("time ")))
			continue;
		cli_command = parts[i].command;
		return parts[i].run(argc - 1, argv + 1);
	}
	if (argc > 1 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))) {
		out_str(&out_stdout, time_help);
		return EXIT_SUCCESS;
	}
	cli_usage_error("begin with now, fit, convert or merge");
}
