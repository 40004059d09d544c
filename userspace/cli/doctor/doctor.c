// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <dlfcn.h>
#include <linux/perfmark.h>
#include <perfmark/decode.h>

#include "cli/run/perf.h"
#include "cli/ui/cli.h"
#include "base/out.h"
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

struct finding {
	enum cause cause;
	/* It does not stop this user, whatever its cause says. */
	bool is_minor;
	/* Replaces the check's own words; or, with a cause, adds to those. */
	char detail[256];
};

/* That which programs would load. Asking for it here keeps it out of the other commands. */
static const char *library_version(void)
{
	void *library = dlopen("libperfmark.so.1", RTLD_NOW);
	const char *(*version)(void) = library ? dlsym(library, "perfmark_version") : NULL;

	return version ? version() : NULL;
}

static void check_versions(struct finding *finding)
{
	const char *library = library_version();
	struct perfmark_query query;

	query_module(&query);
	snprintf(finding->detail, sizeof(finding->detail), "module %.32s, library %s, command %s",
		 query.release, library ?: "not on the loader's path", PERFMARK_VERSION_STRING);
	if (strncmp(query.release, PERFMARK_VERSION_STRING, sizeof(query.release)) ||
	    (library && strcmp(library, PERFMARK_VERSION_STRING)))
		finding->cause = CAUSE_VERSIONS;
}

static void check_other_users(struct finding *finding)
{
	if (finding->cause || !perf_is_for_root_only())
		return;
	finding->cause = CAUSE_PARANOID;
	finding->is_minor = true;
}

static void check_device_for_others(struct finding *finding)
{
	if (!finding->cause)
		finding->cause = diagnose_device_for_others();
}

/* It names the first few that have the first one's cause. */
static void check_programs(struct finding *finding)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;
	size_t used = 0;

	while (processes && used < sizeof(finding->detail) / 2 && (entry = readdir(processes))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		enum cause cause = pid ? diagnose_program(pid, false) : CAUSE_NONE;

		if (!cause || cause == CAUSE_SWITCHED_OFF || (used && cause != finding->cause))
			continue;
		finding->cause = cause;
		used += sprintf(finding->detail + used, "%s %d", used ? "," : "process", pid);
	}
	if (processes)
		closedir(processes);
}

static void check_perf(struct finding *finding)
{
	int version = installed_perf_version();

	if (version)
		snprintf(finding->detail, sizeof(finding->detail), "perf %d.%d",
			 version / PERF_VERSION(1, 0), version % PERF_VERSION(1, 0));
	else
		finding->cause = diagnose_perf();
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

static void check_round_trip(struct finding *finding)
{
	struct perfmark_reader *reader = perfmark_reader_new();
	int err = reader ? perfmark_reader_watch(reader, getpid(), PERFMARK_WATCH_DIRECT) : -ENOMEM;

	err = err ?: send_mark();
	if (err || !finds_mark(reader))
		finding->cause = err == -ENOBUFS ? CAUSE_LOCKED_MEMORY : CAUSE_MARK_LOST;
	if (err)
		snprintf(finding->detail, sizeof(finding->detail), "%s",
			 err == -ENOBUFS ? "not even for the smallest" : strerror(-err));
	perfmark_reader_free(reader);
}

static const struct check {
	const char *name;
	const char *when_well;
	enum cause (*diagnose)(void);
	/* For a check that has more to say than a cause. */
	void (*examine)(struct finding *finding);
	unsigned int needs;
	unsigned int gives;
} checks[] = {
	{ "module", "loaded", diagnose_module, .gives = HAS_MODULE },
	{ "device", "this user may mark", diagnose_device, check_device_for_others,
	  .needs = HAS_MODULE, .gives = HAS_DEVICE },
	{ "programs", "none that this user can see is cut off from the device",
	  .examine = check_programs, .needs = HAS_DEVICE },
	{ "versions", .examine = check_versions, .needs = HAS_DEVICE },
	{ "events", "this user may record", diagnose_perf_events, check_other_users,
	  .gives = HAS_EVENTS },
	{ "perf", .examine = check_perf },
	{ "pmu", "there are hardware events", diagnose_pmu, .needs = HAS_EVENTS },
	{ "memory", "enough may be locked", diagnose_locked_memory, .needs = HAS_EVENTS },
	{ "clock", "stable", .diagnose = diagnose_clock },
	{ "mark", "sent one and read it back", .examine = check_round_trip,
	  .needs = HAS_DEVICE | HAS_EVENTS },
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
	struct finding finding = { .cause = check->diagnose ? check->diagnose() : CAUSE_NONE };
	const char *detail = finding.detail;
	char message[512];
	bool is_minor;

	if (check->examine)
		check->examine(&finding);
	if (!finding.cause) {
		print(check->name, "ok", *detail ? detail : check->when_well, CAUSE_NONE, json);
		return true;
	}
	/* A mark that does not come back is a problem, whatever the cause. */
	is_minor = (finding.is_minor || causes[finding.cause].is_minor) &&
		   check->examine != check_round_trip;
	snprintf(message, sizeof(message), "%s%s%s", causes[finding.cause].problem,
		 *detail ? ": " : "", detail);
	print(check->name, is_minor ? "warning" : "problem", message, finding.cause, json);
	return is_minor;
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
			print(check->name, "skipped", "until the above is mended",
			      CAUSE_NONE, json);
		else if (run_check(check, json))
			has |= check->gives;
		else
			status = EXIT_FAILURE;
	}
	return status;
}
