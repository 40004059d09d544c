// SPDX-License-Identifier: MIT
/* Starting the keeper, bringing the program to it, and hearing what it found. */
#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "keeper.h"

static pid_t keeper;
static int control = -1, door = -1;

static int await_status(int fd)
{
	int status;

	if (TEMP_FAILURE_RETRY(recv(fd, &status, sizeof(status), 0)) != sizeof(status))
		return cli_error("the triggers' keeper is gone");
	return status;
}

static int ask(int fd, struct keeper_request request)
{
	send(fd, &request, sizeof(request), MSG_NOSIGNAL);
	return await_status(fd);
}

int trigger_start(void)
{
	int listener = triggers_preloaded() ? listener_create() : -1, controls[2], doors[2];

	if (triggers_preloaded() && listener < 0)
		return cli_error("cannot make a socket for the triggers: %s", strerror(-listener));
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, controls) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, doors))
		return cli_error("cannot make a socket for the triggers: %s", strerror(errno));
	keeper = fork();
	if (keeper < 0)
		return cli_error("cannot start the triggers' keeper: %s", strerror(errno));
	if (!keeper)
		keeper_run(controls[1], doors[1], listener);
	if (listener >= 0)
		close(listener);
	close(controls[1]);
	close(doors[1]);
	control = controls[0];
	door = doors[0];
	return await_status(door);
}

int trigger_door(void)
{
	return door;
}

int trigger_join(int fd)
{
	socklen_t size = sizeof(struct ucred);
	struct ucred perfmark;
	int status;

	/* Yama lets only ancestors trace, unless it is told of others. This covers the keeper. */
	if (tracer_is_needed() && !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &perfmark, &size))
		prctl(PR_SET_PTRACER, (unsigned long)perfmark.pid);
	status = ask(fd, (struct keeper_request){ getpid(), WATCH_COMMAND });
	close(fd);
	if (!status && (triggers_preloaded() || trigger_plan.takes_trace_marker))
		status = listener_preload();
	return status ?: syscalls_install_filter();
}

int trigger_attach(pid_t id, bool is_process)
{
	return ask(door, (struct keeper_request){ id, is_process ? WATCH_PROCESS : WATCH_THREAD });
}

static void hang_up(bool waits)
{
	close(control);
	close(door);
	control = -1;
	door = -1;
	TEMP_FAILURE_RETRY(waitpid(keeper, NULL, waits ? 0 : WNOHANG));
}

static int add_windows(struct pmc_totals *totals, struct keeper_message *message)
{
	message->sample.span = trigger_plan.list.at[message->index].text;
	message->sample.span_size = strlen(message->sample.span);
	message->sample.total = message->total;
	return pmc_totals_add(totals, &message->sample) ? cli_error("out of memory") : 0;
}

int trigger_finish(struct pmc_totals *totals, bool *incomplete)
{
	struct keeper_message message = { 0 };
	int status = 0;

	send(control, "", 1, MSG_NOSIGNAL);
	while (!status && !message.is_last) {
		if (TEMP_FAILURE_RETRY(recv(control, &message, sizeof(message), 0)) !=
		    sizeof(message))
			status = cli_error("the triggers' keeper was killed, and the windows are lost");
		else if (!message.is_last && totals)
			status = add_windows(totals, &message);
	}
	*incomplete |= message.incomplete;
	hang_up(message.is_last && !message.stays);
	return status;
}

void trigger_cancel(void)
{
	if (control >= 0)
		hang_up(false);
}
