// SPDX-License-Identifier: MIT
/* Starting the keeper, bringing the program to it, and hearing what it found. */
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "tracee.h"

static int await_answer(int fd, struct pm_error *error)
{
	struct keeper_answer answer;

	if (TEMP_FAILURE_RETRY(recv(fd, &answer, sizeof(answer), 0)) != sizeof(answer))
		return pm_fail(error, -EPIPE, "the triggers' keeper is gone");
	*error = answer.error;
	return answer.err;
}

static int ask(int fd, struct keeper_request request, struct pm_error *error)
{
	send(fd, &request, sizeof(request), MSG_NOSIGNAL);
	return await_answer(fd, error);
}

/*
 * A probe's sample has only its own thread's counts, and is read too late to be paired with a
 * library's message or to be sent to the thread. Returns the obstacle, or NULL.
 */
static const char *why_no_probes(const struct trigger_plan *plan, bool has_uprobes)
{
	if (!has_uprobes && !plan->has_safe_stops)
		return geteuid() ? "without root" : "without uprobes in tracefs";
	for (unsigned int i = 0; !has_uprobes && i < plan->nr_args; i++)
		if (plan->args[i].type == ARG_STRING)
			return "with str() and without root";
	if (triggers_preloaded(plan))
		return "beside lib: or span:";
	if (plan->whole_process && (plan->events || plan->during & triggers_in_files(plan)))
		return "with --scope process";
	if (plan->events)
		return probes_fit(plan->events) ? NULL : "with more events than the CPU counts at once";
	return plan->has_marks_file ? NULL : "in a recording that cannot be rewritten at its end";
}

static void choose_mechanism(struct trigger_session *session)
{
	struct trigger_plan *plan = session->plan;
	static bool has_told;
	const char *obstacle;
	bool has_uprobes;

	if (!triggers_in_files(plan))
		return;
	has_uprobes = tracefs_has_uprobes();
	plan->has_safe_stops = stops_are_possible();
	obstacle = why_no_probes(plan, has_uprobes);
	plan->uses_uprobes = !obstacle && has_uprobes;
	plan->uses_registers = !obstacle && !has_uprobes;
	if (obstacle && !has_told)
		session->tell("%s, " TRIGGER_STOP_COST "%s", obstacle, plan->has_safe_stops ? "" :
			      "; do not send SIGKILL to trigger-keeper, or the program dies at its next hit");
	has_told = true;
}

int trigger_start(struct trigger_session *session, struct pm_error *error)
{
	bool preloads = triggers_preloaded(session->plan);
	int preloaded = preloads ? preloaded_create(session->plan) : -1, control[2], requests[2];
	pid_t pid;

	choose_mechanism(session);
	if ((preloads && preloaded < 0) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, requests))
		return pm_fail(error, -errno, "cannot make a socket for the triggers: %m");
	pid = fork();
	if (pid < 0)
		return pm_fail(error, -errno, "cannot start the triggers' keeper: %m");
	session->keeper = pid;
	session->control = control[!pid];
	session->requests = requests[!pid];
	if (!pid)
		keeper_run(session, preloaded);
	if (preloads)
		close(preloaded);
	close(control[1]);
	close(requests[1]);
	return await_answer(session->requests, error);
}

int trigger_join(const struct trigger_session *session, struct pm_error *error)
{
	const struct trigger_plan *plan = session->plan;
	int err;

	/* Yama lets only ancestors trace, unless it is told of others. This covers the keeper. */
	if (triggers_use_tracer(plan) || plan->nr_args)
		prctl(PR_SET_PTRACER, (unsigned long)getppid());
	err = ask(session->requests, (struct keeper_request){ getpid(), WATCH_COMMAND }, error);
	if (!err && triggers_use_preload(plan))
		err = preloaded_join(plan, error);
	if (!err && triggers_use_filter(plan))
		err = syscalls_install_filter(plan, error);
	return err;
}

int trigger_attach(struct trigger_session *session, pid_t id, bool is_process,
		   struct pm_error *error)
{
	struct keeper_request request = { id, is_process ? WATCH_PROCESS : WATCH_THREAD };

	return ask(session->requests, request, error);
}

static void hang_up(struct trigger_session *session, bool waits)
{
	close(session->control);
	close(session->requests);
	TEMP_FAILURE_RETRY(waitpid(session->keeper, NULL, waits ? 0 : WNOHANG));
	session->keeper = 0;
}

static int add_windows(struct pmc_totals *totals, struct keeper_message *message)
{
	message->sample.span = message->name;
	message->sample.span_size = strlen(message->sample.span);
	message->sample.total = message->total;
	return pmc_totals_add(totals, &message->sample);
}

int trigger_finish(struct trigger_session *session, struct pmc_totals *totals, bool *incomplete,
		   struct pm_error *error)
{
	struct keeper_message message = { 0 };
	int err = 0;

	send(session->control, "", 1, MSG_NOSIGNAL);
	while (!err && !message.is_last) {
		if (TEMP_FAILURE_RETRY(recv(session->control, &message, sizeof(message), 0)) !=
		    sizeof(message))
			err = pm_fail(error, -EPIPE,
				      "the triggers' keeper was killed, and the windows are lost");
		else if (!message.is_last && totals && add_windows(totals, &message))
			err = pm_fail(error, -ENOMEM, "out of memory");
	}
	*incomplete |= message.incomplete;
	if (err == -EPIPE && triggers_use_probes(session->plan))
		tracefs_remove(session->keeper);
	hang_up(session, message.is_last && !message.stays);
	return err;
}

void trigger_cancel(struct trigger_session *session)
{
	if (session->keeper)
		hang_up(session, false);
}
