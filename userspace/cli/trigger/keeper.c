// SPDX-License-Identifier: MIT
/* The keeper's life: it serves until perfmark says stop or is gone, and then clears up. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/proc.h"
#include "tracee.h"

#define MAX_COMPLAINTS 128
#define RETRY_MS 200

static struct watch control, door, signals;
static int epoll_fd;
static bool incomplete, is_over;

void *keeper_alloc(size_t size)
{
	void *memory;

	while (!(memory = calloc(1, size)))
		sleep(1);
	return memory;
}

static bool is_news(const struct trigger *trigger, const char *format)
{
	static const void *said[MAX_COMPLAINTS][2];
	static unsigned int nr;

	for (unsigned int i = 0; i < nr; i++)
		if (said[i][0] == trigger && said[i][1] == format)
			return false;
	if (nr == MAX_COMPLAINTS)
		return false;
	said[nr][0] = trigger;
	said[nr++][1] = format;
	return true;
}

void keeper_complain(const struct trigger *trigger, const char *format, ...)
{
	char text[800];
	va_list args;

	incomplete = true;
	if (!is_news(trigger, format))
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	cli_error("%s%s%s", trigger ? trigger->text : "", trigger ? " " : "", text);
}

void keeper_watch(struct watch *watch)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = watch };

	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, watch->fd, &event))
		keeper_complain(NULL, "cannot wait for hits: %m");
}

void keeper_report(unsigned int index, const struct pmc_sample *sample)
{
	struct keeper_message message = { .index = index, .sample = *sample };

	if (!trigger_plan.events)
		return;
	if (sample->total)
		memcpy(message.total, sample->total,
		       trigger_plan.events->nr * sizeof(*sample->total));
	send(control.fd, &message, sizeof(message), MSG_NOSIGNAL);
}

static void silence(int fd)
{
	int null = open("/dev/null", O_RDWR);

	dup2(null, fd);
	if (null != fd)
		close(null);
}

static void stop_watching(bool reports)
{
	struct keeper_message last = { .is_last = true };

	is_over = true;
	if (!reports)
		silence(STDERR_FILENO);
	tracer_serve();
	tracer_let_go();
	/* Only perf sees the kprobes of a recording. */
	windows_finish(~symbols_finish() & ~(trigger_plan.events ? 0 : triggers_of(TRIGGER_KFUNC)));
	listener_stop();
	silence(STDERR_FILENO);
	/* So that the directory can be unmounted, if we have to stay. */
	incomplete |= !!chdir("/");
	last.incomplete = incomplete;
	last.stays = !tracefs_remove_probes() || tracer_must_stay();
	if (reports)
		send(control.fd, &last, sizeof(last), MSG_NOSIGNAL);
	close(control.fd);
}

static void on_control(struct watch *watch)
{
	char byte;

	stop_watching(recv(watch->fd, &byte, 1, 0) == 1);
}

static void on_door(struct watch *watch)
{
	struct keeper_request request;
	int status;

	if (recv(watch->fd, &request, sizeof(request), 0) != sizeof(request)) {
		close(watch->fd);
		return;
	}
	status = is_over ? EXIT_FAILURE : tracer_attach(&request);
	send(watch->fd, &status, sizeof(status), MSG_NOSIGNAL);
}

static void on_signal(struct watch *watch)
{
	struct signalfd_siginfo info;

	if (read(watch->fd, &info, sizeof(info)) == sizeof(info))
		tracer_serve();
}

/* Whoever reads the command's output must not have to wait for us. */
static void close_all_but(int a, int b, int c)
{
	int highest = (int)pm_max(pm_max(a, b), c < 0 ? 0 : c);

	for (int fd = 0; fd < highest; fd++) {
		if (fd == a || fd == b || fd == c || fd == STDERR_FILENO)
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

void keeper_run(int control_fd, int door_fd, int listener)
{
	struct epoll_event event;
	int status;

	close_all_but(control_fd, door_fd, listener);
	signals = (struct watch){ stand_apart(), on_signal };
	control = (struct watch){ control_fd, on_control };
	door = (struct watch){ door_fd, on_door };
	epoll_fd = epoll_create1(0);
	keeper_watch(&signals);
	keeper_watch(&control);
	keeper_watch(&door);
	if (listener >= 0)
		listener_start(listener);
	status = incomplete ? EXIT_FAILURE : tracefs_add_probes();
	send(door_fd, &status, sizeof(status), MSG_NOSIGNAL);
	is_over = status;

	/* One event at a time, since serving one may free another's watch. */
	for (;;) {
		bool must_retry = is_over && !tracefs_remove_probes();

		if (is_over && !must_retry && !tracer_has_tracees())
			_exit(EXIT_SUCCESS);
		if (epoll_wait(epoll_fd, &event, 1, must_retry ? RETRY_MS : -1) == 1)
			((struct watch *)event.data.ptr)->ready(event.data.ptr);
	}
}
