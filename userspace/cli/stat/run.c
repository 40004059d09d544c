// SPDX-License-Identifier: MIT
/* One run: start the command or attach, serve the sources, and collect their counts. */
#include <poll.h>
#include <sys/syscall.h>

#include "cli/run/descendants.h"
#include "stat.h"

/* Nothing tells us when another process's thread exits, or a descendant. */
#define LOOK_EVERY_MS 50

static const struct stat_source *const sources[] = { &stat_whole, &stat_triggers, &stat_spans };

/* Calls one step of each source that has it, until one fails. */
#define EACH_SOURCE(step, job) ({ \
	int failed = 0; \
	for (size_t i = 0; !failed && i < ARRAY_SIZE(sources); i++) \
		failed = sources[i]->step ? sources[i]->step(job) : 0; \
	failed; \
})

/* A process outlives its main thread, which then waits as a zombie. */
static bool is_alive(const struct stat_target *target)
{
	const char *state;
	char line[128];

	if (pmc_read_line(line, sizeof(line), "/proc/%d/stat", target->id))
		return false;
	state = strrchr(line, ')');
	if (!state || (strncmp(state, ") Z", 3) != 0 && strncmp(state, ") X", 3) != 0))
		return true;
	return target->is_process && pm_proc_status_id(target->id, "Threads:") > 1;
}

static bool is_over(struct stat_job *job)
{
	if (job->quit)
		return true;
	if (job->command)
		return !descendants_go_on(&job->child);
	for (size_t i = 0; !cli_stop_signal && i < job->nr_targets; i++)
		if (is_alive(&job->targets[i]))
			return false;
	return true;
}

static int serve(struct stat_job *job)
{
	int child_fd PM_CLOSE = job->command ? (int)syscall(SYS_pidfd_open, job->child.pid, 0) : -1;
	int status = 0;

	while (!status && !is_over(job)) {
		struct pollfd fds[] = {
			{ job->control_fd, POLLIN, 0 },
			{ job->child.ended ? -1 : child_fd, POLLIN, 0 },
		};

		if (poll(fds, ARRAY_SIZE(fds), LOOK_EVERY_MS) < 0 && errno != EINTR)
			return cli_error("cannot wait: %s", strerror(errno));
		if (fds[0].revents)
			status = stat_control_serve(job);
	}
	return status;
}

static int start(struct stat_job *job)
{
	int status;

	if (!job->command) {
		cli_catch_signals();
		return EACH_SOURCE(attach, job);
	}
	status = child_prepare(&job->child, job->command);
	if (status)
		return status;
	descendants_adopt(&job->child);
	status = stat_launch_hold(job) ?: EACH_SOURCE(attach, job) ?: stat_launch_release(job);
	if (status && !job->child.ended) {
		kill(job->child.pid, SIGKILL);
		child_wait(&job->child);
	}
	return status;
}

int stat_run(struct stat_job *job)
{
	int status = EACH_SOURCE(prepare, job) ?: stat_control_open(job) ?: start(job);

	if (!status) {
		status = serve(job) ?: EACH_SOURCE(collect, job);
		if (job->command)
			child_wait(&job->child);
		pmc_totals_end_run(&job->totals);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		sources[i]->release();
	return status;
}
