// SPDX-License-Identifier: MIT
/* One run: start the command or attach, serve the sources, and collect their counts. */
#include <poll.h>
#include <sys/syscall.h>

#include "cli/run/descendants.h"
#include "stat.h"

/* Nothing tells us when another process's thread exits, or a descendant. */
#define LOOK_EVERY_MS 50

static const struct stat_source *const sources[] = {
	&stat_whole, &stat_triggers, &stat_spans, &stat_control,
};

#define NR_SOURCES ARRAY_SIZE(sources)

/* Calls one step of each source that has it, until one fails. */
#define EACH_SOURCE(step, job) ({ \
	int failed = 0; \
	for (size_t i = 0; !failed && i < NR_SOURCES; i++) \
		failed = sources[i]->step ? sources[i]->step(job) : 0; \
	failed; \
})

/* A process outlives its main thread, which then waits as a zombie. */
static bool is_alive(const struct stat_target *target)
{
	struct pm_tids threads;
	const char *state;
	char line[128];
	bool alive;

	if (pmc_read_line(line, sizeof(line), "/proc/%d/stat", target->id))
		return false;
	state = strrchr(line, ')');
	if (!state || (strncmp(state, ") Z", 3) != 0 && strncmp(state, ") X", 3) != 0))
		return true;
	if (!target->is_process)
		return false;
	alive = !pm_proc_tids(&threads, target->id) && threads.nr > 1;
	free(threads.tids);
	return alive;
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

static int serve_once(struct stat_job *job, int child_fd)
{
	struct pollfd fds[NR_SOURCES + 1] = { [NR_SOURCES] = { child_fd, POLLIN, 0 } };
	int status = 0;

	for (size_t i = 0; i < NR_SOURCES; i++) {
		fds[i].fd = sources[i]->descriptor ? sources[i]->descriptor() : -1;
		fds[i].events = POLLIN;
	}
	if (poll(fds, ARRAY_SIZE(fds), LOOK_EVERY_MS) < 0 && errno != EINTR)
		return cli_error("cannot wait: %s", strerror(errno));
	for (size_t i = 0; !status && i < NR_SOURCES; i++)
		if (fds[i].revents)
			status = sources[i]->serve(job);
	return status;
}

static int serve(struct stat_job *job)
{
	int child_fd = job->command ? (int)syscall(SYS_pidfd_open, job->child.pid, 0) : -1;
	int status = 0;

	while (!status && !is_over(job))
		status = serve_once(job, job->child.ended ? -1 : child_fd);
	if (child_fd >= 0)
		close(child_fd);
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
	int status = EACH_SOURCE(prepare, job) ?: start(job);

	if (!status) {
		status = serve(job) ?: EACH_SOURCE(collect, job);
		if (job->command)
			child_wait(&job->child);
		pmc_totals_end_run(&job->totals);
	}
	for (size_t i = 0; i < NR_SOURCES; i++)
		if (sources[i]->release)
			sources[i]->release();
	return status;
}
