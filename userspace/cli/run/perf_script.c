// SPDX-License-Identifier: MIT
#include "base/proc.h"
#include "builds.h"
#include "cache.h"
#include "cli/doctor/cause.h"
#include "cli/ui/cli.h"
#include "cli/ui/progress.h"
#include "perf.h"
#include "perf_script.h"

#define HEX_DIGITS "0123456789abcdef"

/* The kernel, what has no file, and the libraries that every program has. */
static bool is_system(const char *file, const char *base)
{
	static const char *const starts[] = {
		"libc.so", "libc-", "libpthread", "ld-", "libstdc++", "libc++", "vmlinux",
	};

	for (size_t i = 0; base && i < ARRAY_SIZE(starts); i++)
		if (!strncmp(base + 1, starts[i], strlen(starts[i])))
			return true;
	return file && (!base || strstr(file, "/lib/modules/"));
}

/* "ADDRESS SYMBOL (FILE)". Without a symbol, the file's name is better than nothing. */
static void parse_frame(struct pm_stacks *stacks, char *text)
{
	char *file, *base;
	bool in_system;

	text += strspn(text, " \t");
	text += strspn(text, HEX_DIGITS);
	if (*text++ != ' ')
		return;
	file = strstr(text, " (/") ?: strstr(text, " ([") ?: strrchr(text, '(');
	base = file ? strrchr(file, '/') : NULL;
	in_system = is_system(file, base);
	if (base && !strncmp(text, "[unknown] ", strlen("[unknown] "))) {
		base[0] = '[';
		base[strlen(base) - 1] = ']';
		pm_stacks_take_frame(stacks, base, strlen(base), in_system);
		return;
	}
	pm_stacks_take_frame(stacks, text, file ? pm_sub(file - text, *file == '(') : strlen(text),
			     in_system);
}

/* A sample is "SECONDS.NANOSECONDS:", with its one frame or followed by a line for each. */
static int parse_line(struct pm_stacks *stacks, char *line)
{
	uint64_t time;
	char *end;
	int err;

	line[strcspn(line, "\n")] = '\0';
	if (*line == '\t') {
		parse_frame(stacks, line);
		return 0;
	}
	time = strtoull(line, &end, 10) * NSEC_PER_SEC;
	if (*end != '.')
		return 0;
	time += strtoull(end + 1, &end, 10);
	if (*end != ':')
		return 0;
	err = pm_stacks_take_sample(stacks, time);
	parse_frame(stacks, end + 1);
	return err;
}

/* Closes @output. */
static int read_perf(struct pm_stacks *stacks, FILE *output, struct child *perf)
{
	int status, err = 0;

	pm_for_each_line(line, output) {
		err = parse_line(stacks, line.at);
		if (err) {
			kill(perf->pid, SIGKILL);
			break;
		}
	}
	status = child_wait(perf);
	if (err || !status)
		return err;
	progress_clear();
	cli_error("perf script could not name the stacks");
	return -ECANCELED;
}

static int name_stacks(struct pm_stacks *stacks, int fd)
{
	static char cache[PATH_MAX];
	static const char *const argv[] = {
		"perf", "--buildid-dir", cache, "script", "--force", "-i", "/proc/self/fd/0",
		"-F", "time,ip,sym,dso", "--ns", "--no-inline", "--max-stack", "8192", NULL
	};
	FILE *output = NULL;
	struct child perf;
	int ends[2], err;

	snprintf(cache, sizeof(cache), "%s/" CACHE_NAME, stacks->recording->path);
	if (access(cache, F_OK))
		snprintf(cache, sizeof(cache), "%s/" CACHE_NAME, getenv("HOME") ?: ".");
	if (!pipe2(ends, O_CLOEXEC))
		output = fdopen(ends[0], "r");
	if (!output)
		return -errno;
	err = perf_start(&perf, argv, (int []){ fd, ends[1], STDERR_FILENO }, 0);
	close(ends[1]);
	if (!err)
		return read_perf(stacks, output, &perf);
	cli_error("cannot run perf, which names the stacks: %s",
		  err == -ENOENT ? cause_advice(CAUSE_NO_PERF) : strerror(-err));
	fclose(output);
	return -ECANCELED;
}

void perf_script_prepare(struct pm_stacks *stacks, struct pm_recording *recording)
{
	stacks->namer = name_stacks;
	stacks->mappings.is_replaced = build_is_replaced;
	stacks->mappings.context = recording;
	pm_for_each_line(line, fopen("/proc/sys/kernel/perf_event_max_stack", "re"))
		stacks->max_stack = strtoul(line.at, NULL, 10);
}
