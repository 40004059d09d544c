// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "cli/run/child.h"
#include "cli/run/spelling.h"
#include "cli/ui/cli.h"
#include "run.h"
#include "triggers.h"

#define FIRST_PERF_WITH_PING PERF_VERSION(5, 12)
#define NAP_MS 100

/* perf answers a ping from its main loop, which is to say once it records. */
struct control {
	int command[2];
	int ack[2];
};

static struct perfmark_snapshot take_snapshot(void)
{
	struct perfmark_clock_args args = {};
	int fd = open(PERFMARK_DEVICE, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || ioctl(fd, PERFMARK_IOC_CLOCK, &args))
		args.now.raw_ns = pm_now(CLOCK_MONOTONIC_RAW);
	if (fd >= 0)
		close(fd);
	return args.now;
}

static bool open_control(struct control *control, struct argv *line)
{
	if (pipe2(control->command, O_CLOEXEC) || pipe2(control->ack, O_CLOEXEC) ||
	    pm_write_all(control->command[1], "ping\n", strlen("ping\n")))
		return false;
	fcntl(control->command[0], F_SETFD, 0);
	fcntl(control->ack[1], F_SETFD, 0);
	argv_add(line, "--control");
	argv_addf(line, "fd:%d,%d", control->command[0], control->ack[1]);
	return true;
}

/* Our other ends stay open, since perf takes their closing for an error. */
static bool await_ack(struct control *control, struct child *perf)
{
	struct pollfd ack = { .fd = control->ack[0], .events = POLLIN };

	close(control->command[0]);
	close(control->ack[1]);
	while (!cli_stop_signal && !child_has_ended(perf))
		if (poll(&ack, 1, NAP_MS) > 0)
			return ack.revents & POLLIN;
	return false;
}

static void on_child(int signal)
{
	(void)signal;
}

/* Returns true if it is for us to end the recording; false if perf has ended it. */
static bool await_end(struct child *perf, struct child *timer, uint64_t duration_ns)
{
	uint64_t deadline = pm_add(pm_now(CLOCK_MONOTONIC), duration_ns ?: UINT64_MAX);
	struct timespec nap = {};

	/* It cuts a nap short. */
	signal(SIGCHLD, on_child);
	while (!cli_stop_signal && !(timer && child_has_ended(timer))) {
		uint64_t left = pm_sub(deadline, pm_now(CLOCK_MONOTONIC));

		if (child_has_ended(perf))
			return false;
		if (!left)
			break;
		nap.tv_nsec = (long)pm_min(left, NAP_MS * NSEC_PER_MSEC);
		nanosleep(&nap, NULL);
	}
	return true;
}

/*
 * Beside -p, a command only says how long to record. perf would not watch it, and
 * nothing would tell when it ended, so we run that one ourselves.
 */
static int record_until_end(const struct record_request *request, struct child *perf,
			    bool runs_timer, struct record_outcome *outcome)
{
	struct child timer;
	int status = record_triggers_attach(request);

	if (!status && !request->command && !request->duration_ns && outcome->began.raw_ns)
		cli_note("recording; Ctrl-C ends it");
	if (!status && runs_timer)
		status = child_prepare(&timer, request->command) ?: child_start(&timer);
	runs_timer &= !status;
	if (!status && !await_end(perf, runs_timer ? &timer : NULL, request->duration_ns) &&
	    !runs_timer)
		return child_wait(perf);
	outcome->ended = take_snapshot();
	if (!child_has_ended(perf))
		kill(perf->pid, SIGINT);
	child_wait(perf);
	if (runs_timer && child_has_ended(&timer))
		return timer.status;
	if (runs_timer) {
		kill(timer.pid, SIGTERM);
		child_wait(&timer);
	}
	if (status || perf->status <= 128 || (cli_stop_signal && request->command))
		return status ?: perf->status;
	/* perf dies of the signal that stopped it, or with which it ended the command. */
	return perf->status == 128 + SIGINT || perf->status == 128 + SIGTERM ? 0 : perf->status;
}

void record_run(const struct record_request *request, const struct record_machine *machine,
		struct argv *line, struct record_outcome *outcome)
{
	bool is_timer = request->command && (request->pids || request->cgroup);
	struct control control;
	struct child perf;
	bool has_control = (!request->command || is_timer || request->duration_ns) &&
			   machine->perf_version >= FIRST_PERF_WITH_PING &&
			   !record_passes(request, 0, "--control") && open_control(&control, line);

	*outcome = (struct record_outcome){};
	is_timer &= has_control;
	if (request->command && !is_timer) {
		argv_add(line, "--");
		argv_add_list(line, (const char *const *)request->command);
	}
	outcome->status = child_prepare(&perf, line->at) ?: child_start(&perf);
	if (outcome->status)
		return;
	if (has_control) {
		if (!await_ack(&control, &perf)) {
			outcome->status = child_wait(&perf);
			return;
		}
		outcome->began = take_snapshot();
	}
	outcome->status = record_until_end(request, &perf, is_timer, outcome);
}
