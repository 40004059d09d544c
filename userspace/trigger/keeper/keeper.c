// SPDX-License-Identifier: MIT
/* The keeper's life: it serves until perfmark says stop or is gone, and then clears up. */
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "base/proc.h"
#include "site.h"

static bool is_over;

static void silence(int fd)
{
	int null = open("/dev/null", O_RDWR);

	dup2(null, fd);
	if (null != fd)
		close(null);
}

/* A byte asks for the results. Without one, perfmark has gone or wants to hear nothing. */
static void on_control(const struct trigger_plan *plan, struct source *source)
{
	bool reports = recv(source->fd, &(char){ 0 }, 1, 0) == 1;

	is_over = true;
	if (!reports)
		silence(STDERR_FILENO);
	tracer_serve(plan);
	probes_finish();
	tracer_let_go(plan);
	windows_finish(plan, ~symbols_finish(plan));
	marks_finish();
	preloaded_stop();
	/* The directory can then be unmounted, even if we have to stay. */
	if (chdir("/"))
		report_fault(NULL, "cannot leave the working directory: %m");
	silence(STDERR_FILENO);
	if (triggers_use_probes(plan))
		tracefs_remove(getpid());
	if (reports)
		report_end(triggers_use_filter(plan) && tracer_has_tracees());
	close(source->fd);
}

static void on_request(const struct trigger_plan *plan, struct source *source)
{
	struct keeper_answer answer = { -ECANCELED, { "the triggers' keeper has finished" } };
	struct keeper_request request;

	if (recv(source->fd, &request, sizeof(request), 0) != sizeof(request)) {
		close(source->fd);
		return;
	}
	if (!is_over)
		answer.err = tracer_attach(plan, &request, &answer.error);
	send(source->fd, &answer, sizeof(answer), MSG_NOSIGNAL);
}

static void on_signal(const struct trigger_plan *plan, struct source *source)
{
	struct signalfd_siginfo info;

	if (read(source->fd, &info, sizeof(info)) == sizeof(info))
		tracer_serve(plan);
}

/* Whoever reads the command's output must not have to wait for us. */
static void close_all_but(int a, int b, int c, int d)
{
	int highest = (int)pm_max(pm_max(a, b), pm_max(c < 0 ? 0 : c, d));

	for (int fd = 0; fd < highest; fd++) {
		if (fd == a || fd == b || fd == c || (d && fd == d) || fd == STDERR_FILENO)
			continue;
		if (fd < STDERR_FILENO)
			silence(fd);
		else
			close(fd);
	}
	closefrom((int)pm_max(highest, STDERR_FILENO) + 1);
}

/* What is aimed at perfmark, by its name, terminal or process group, misses us. */
static int stand_apart(void)
{
	sigset_t set;

	setsid();
	prctl(PR_SET_NAME, "trigger-keeper");
	/* The program would stand still while libdw asked a server for symbols. */
	unsetenv("DEBUGINFOD_URLS");
	pm_proc_allow_many_files();
	sigfillset(&set);
	sigprocmask(SIG_SETMASK, &set, NULL);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	return signalfd(-1, &set, SFD_NONBLOCK);
}

void keeper_run(const struct trigger_session *session, int preloaded)
{
	struct keeper_answer answer = { -EIO, { "cannot start the triggers' keeper" } };
	struct source control = { session->control, on_control };
	struct source requests = { session->requests, on_request };
	struct source signals = { .ready = on_signal };

	close_all_but(control.fd, requests.fd, preloaded, session->plan->marks_fd);
	signals.fd = stand_apart();
	report_start(session);
	if (!loop_add(&signals) && !loop_add(&control) && !loop_add(&requests) &&
	    (preloaded < 0 || !preloaded_start(preloaded)))
		answer.err = tracefs_add_kprobes(session->plan, &answer.error);
	send(requests.fd, &answer, sizeof(answer), MSG_NOSIGNAL);
	is_over = answer.err;
	if (is_over)
		tracefs_remove(getpid());
	while (!is_over || tracer_has_tracees())
		loop_serve(session->plan);
	_exit(0);
}
