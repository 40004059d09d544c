// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <perfmark/decode.h>

#include "base/proc.h"
#include "cli/run/perf.h"
#include "cli/ui/cli.h"
#include "cause.h"

static const char help[] =
	"Usage: perfmark doctor [--format text|json]\n"
	"Say what stands in the way of recording marks, and the command that mends it.\n"
	"It changes nothing. Run it as the user who will record.\n"
	"\n"
	"      --format FMT   text, or json for one object a line\n"
	"\n"
	"Example:\n"
	"  perfmark doctor\n";

#define TEST_MARK "perfmark doctor"

/* What a check needs of the ones before it. */
enum {
	HAS_MODULE	= 1 << 0,
	HAS_DEVICE	= 1 << 1,
	HAS_EVENTS	= 1 << 2,
};

/* From a check: replaces the words for all being well, or adds to those of a cause. */
static char detail[256];

#define set_detail(...) snprintf(detail, sizeof(detail), __VA_ARGS__)

/* That which programs would load. Asking for it here keeps it out of the other commands. */
static const char *library_version(void)
{
	void *library = dlopen("libperfmark.so.1", RTLD_NOW);
	const char *(*version)(void) = library ? dlsym(library, "perfmark_version") : NULL;

	return version ? version() : NULL;
}

static enum cause check_versions(void)
{
	const char *library = library_version();
	struct perfmark_query query;

	query_module(&query);
	set_detail("module %.32s, library %s, command %s", query.release,
		   library ?: "not on the loader's path", PERFMARK_VERSION_STRING);
	return strncmp(query.release, PERFMARK_VERSION_STRING, sizeof(query.release)) ||
	       (library && strcmp(library, PERFMARK_VERSION_STRING)) ? CAUSE_VERSIONS : CAUSE_NONE;
}

static enum cause diagnose_events_for_others(void)
{
	return perf_is_for_root_only() ? CAUSE_PARANOID : CAUSE_NONE;
}

/* It names the first few that have the first one's cause. */
static enum cause check_programs(void)
{
	enum cause first = CAUSE_NONE;
	struct pm_tids all PM_FREE = {};
	size_t used = 0;

	pm_proc_ids(&all, "/proc");
	for (size_t i = 0; i < all.nr && used < sizeof(detail) / 2; i++) {
		enum cause cause = diagnose_program(all.tids[i], false);

		if (!cause || cause == CAUSE_SWITCHED_OFF || (first && cause != first))
			continue;
		first = cause;
		used += sprintf(detail + used, "%s %d", used ? "," : "process", all.tids[i]);
	}
	return first;
}

static enum cause check_perf(void)
{
	int version = installed_perf_version();

	if (!version)
		return diagnose_perf();
	set_detail("perf %d.%d", version / PERF_VERSION(1, 0), version % PERF_VERSION(1, 0));
	return CAUSE_NONE;
}

static int send_mark(void)
{
	int fd PM_CLOSE = open(PERFMARK_DEVICE, O_WRONLY | O_CLOEXEC);

	return fd < 0 || write(fd, TEST_MARK, strlen(TEST_MARK)) < 0 ? -errno : 0;
}

static bool finds_mark(struct perfmark_reader *reader)
{
	const struct perfmark_mark *mark;
	int result;

	perfmark_reader_stop(reader);
	while ((result = perfmark_reader_next(reader, &mark)) > 0 || result == -EAGAIN)
		if (result > 0 && mark->text_size == strlen(TEST_MARK) &&
		    !memcmp(mark->text, TEST_MARK, mark->text_size))
			return true;
	return false;
}

static enum cause check_round_trip(void)
{
	struct perfmark_reader *reader = perfmark_reader_new();
	int err = reader ? perfmark_reader_watch(reader, getpid(), PERFMARK_WATCH_DIRECT) : -ENOMEM;
	bool is_found;

	err = err ?: send_mark();
	is_found = !err && finds_mark(reader);
	perfmark_reader_free(reader);
	if (err)
		set_detail("%s", err == -ENOBUFS ? "not even for the smallest" : strerror(-err));
	return is_found ? CAUSE_NONE : err == -ENOBUFS ? CAUSE_LOCKED_MEMORY : CAUSE_MARK_LOST;
}

static const struct check {
	const char *name;
	const char *when_well;
	enum cause (*diagnose)(void);
	/* If all is well for this user: what stops others, which is only a warning. */
	enum cause (*for_others)(void);
	unsigned int needs;
	unsigned int gives;
} checks[] = {
	{ "module", "loaded", diagnose_module, .gives = HAS_MODULE },
	{ "device", "this user may mark", diagnose_device, diagnose_device_for_others,
	  .needs = HAS_MODULE, .gives = HAS_DEVICE },
	{ "programs", "none that this user can see is cut off from the device", check_programs,
	  .needs = HAS_DEVICE },
	{ "versions", NULL, check_versions, .needs = HAS_DEVICE },
	{ "events", "this user may record", diagnose_perf_events, diagnose_events_for_others,
	  .gives = HAS_EVENTS },
	{ "perf", .diagnose = check_perf },
	{ "pmu", "there are hardware events", diagnose_pmu, .needs = HAS_EVENTS },
	{ "memory", "enough may be locked", diagnose_locked_memory, .needs = HAS_EVENTS },
	{ "clock", "stable", .diagnose = diagnose_clock },
	{ "mark", "sent one and read it back", check_round_trip, .needs = HAS_DEVICE | HAS_EVENTS },
};

static void print(const char *name, const char *status, const char *message, enum cause cause,
		  bool json)
{
	struct out *out = &out_stdout;

	if (!json) {
		out_printf(out, "%-8s %-9s ", status, name);
		out_text(out, message, strlen(message));
		out_char(out, '\n');
		if (cause)
			out_printf(out, "%18s $ %s\n", "", cause_mend(cause));
		return;
	}
	json_begin_line(out);
	json_str(out, "check", name);
	json_str(out, "status", status);
	json_str(out, "message", message);
	if (cause) {
		json_str(out, "cause", causes[cause].id);
		json_str(out, "mend", cause_mend(cause));
	}
	json_end_line(out);
}

/* Returns false for a problem. */
static bool run_check(const struct check *check, bool json)
{
	enum cause cause;
	char message[512];
	bool may_go_on;

	*detail = '\0';
	cause = check->diagnose();
	/* A mark that does not come back is a problem, whatever the cause. */
	may_go_on = !cause || (causes[cause].is_minor && check->diagnose != check_round_trip);
	if (!cause && check->for_others)
		cause = check->for_others();
	if (!cause) {
		print(check->name, "ok", *detail ? detail : check->when_well, CAUSE_NONE, json);
		return true;
	}
	snprintf(message, sizeof(message), "%s%s%s", causes[cause].problem, *detail ? ": " : "",
		 detail);
	print(check->name, may_go_on ? "warning" : "problem", message, cause, json);
	return may_go_on;
}

int cmd_doctor(int argc, char **argv)
{
	int status = EXIT_SUCCESS;
	unsigned int has = 0;
	bool json = false;
	const struct cli_option options[] = { { "format", .json = &json }, {} };

	cli_take_options(argc, argv, options, help);
	if (optind < argc)
		cli_usage_error("unexpected argument '%s'", argv[optind]);
	for (const struct check *check = checks; check < checks + ARRAY_SIZE(checks); check++) {
		if (check->needs & ~has)
			print(check->name, "skipped", "until the above is mended", CAUSE_NONE, json);
		else if (run_check(check, json))
			has |= check->gives;
		else
			status = EXIT_FAILURE;
	}
	return status;
}
