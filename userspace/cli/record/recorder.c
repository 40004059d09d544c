// SPDX-License-Identifier: MIT
#include <poll.h>

#include "cli/run/perf.h"
#include "cli/ui/cli.h"
#include "meter.h"
#include "recorder.h"

#define NAP_MS 100
/* A perf that drops an event says so, but its status and its stream do not. */
#define DROPPED_EVENT "which will be removed"

/* One half of the user's "fifo:CTL[,ACK]" or "fd:CTL[,ACK]", or else a pipe of ours. */
static int open_channel(const char *control, bool is_ack)
{
	const char *name = control ? strchr(control, is_ack ? ',' : ':') : NULL;
	char path[PATH_MAX];
	int ends[2];

	if (name && name[1])
		snprintf(path, sizeof(path), "%s%.*s",
			 strncmp(control, "fd:", strlen("fd:")) ? "" : "/proc/self/fd/",
			 (int)strcspn(name + 1, ","), name + 1);
	else if (!pipe2(ends, O_CLOEXEC))
		snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	else
		return -1;
	/* With both ends in one descriptor, perf never sees it close, which would be an error. */
	return open(path, O_RDWR | O_NONBLOCK);
}

/* perf answers a ping from its main loop, which is to say once it records. */
static int send_ping(struct recorder *recorder, const char *control, struct argv *line)
{
	int fd = open_channel(control, false);

	recorder->ack_fd = fd < 0 ? -1 : open_channel(control, true);
	recorder->control_fd = fd;
	recorder->shares_acks = control && strchr(control, ',');
	if (recorder->ack_fd < 0 || pm_write_all(fd, "ping\n", strlen("ping\n")))
		return cli_error("cannot open perf's control channel %s: %s", control ?: "",
				 strerror(errno));
	argv_add(line, "--control");
	argv_addf(line, "fd:%d,%d", fd, recorder->ack_fd);
	return 0;
}

/* perf sleeps through a plain delay before it answers, but not through a range of times. */
static void add_delay(const char *delay, struct argv *line)
{
	if (delay && strtol(delay, NULL, 10) > 0 && !strchr(delay, '-'))
		argv_addf(line, "--delay=%s-%d", delay, INT_MAX);
}

static void on_child(int signal)
{
	(void)signal;
}

int recorder_start(struct recorder *recorder, const struct record_request *request,
		   struct argv *line, int stream_fd)
{
	int messages[2], err;

	*recorder = (struct recorder){};
	if (send_ping(recorder, record_value(request, 0, "--control"), line))
		return EXIT_FAILURE;
	add_delay(record_value(request, 'D', "--delay"), line);
	if (pipe2(messages, O_CLOEXEC))
		return cli_error("cannot start perf: %s", strerror(errno));
	err = perf_start(&recorder->perf, (const char *const *)line->at,
			 (int []){ STDIN_FILENO, stream_fd < 0 ? STDOUT_FILENO : stream_fd,
				   messages[1] }, PERF_APART);
	close(messages[1]);
	recorder->messages_fd = messages[0];
	/* It cuts a nap short. */
	signal(SIGCHLD, on_child);
	return err ? cli_error("cannot start perf: %s", strerror(-err)) : 0;
}

void recorder_skip(struct recorder *recorder)
{
	*recorder = (struct recorder){
		.perf.ended = true, .messages_fd = -1, .ack_fd = -1, .has_answered = true,
	};
	signal(SIGCHLD, on_child);
}

static void pass_on_messages(struct recorder *recorder)
{
	char text[4096];
	ssize_t size = TEMP_FAILURE_RETRY(read(recorder->messages_fd, text, sizeof(text)));

	if (size <= 0) {
		close(recorder->messages_fd);
		recorder->messages_fd = -1;
		return;
	}
	meter_clear();
	pm_write_all(STDERR_FILENO, text, size);
	for (ssize_t i = 0; i < size; i++) {
		recorder->line[recorder->line_size++] = text[i];
		if (text[i] != '\n' && recorder->line_size < sizeof(recorder->line))
			continue;
		if (memmem(recorder->line, recorder->line_size, DROPPED_EVENT,
			   strlen(DROPPED_EVENT)))
			recorder->has_dropped_event = true;
		recorder->line_size = 0;
	}
}

static void take_answer(struct recorder *recorder)
{
	char ack[sizeof("ack\n")];

	if (read(recorder->ack_fd, ack, sizeof(ack)) > 0) {
		recorder->has_answered = true;
		recorder->is_pinged = false;
	}
	if (recorder->has_answered && recorder->shares_acks)
		recorder->ack_fd = -1;
}

/* Returns whether there was a message or an answer, which is taken only after those. */
static bool listen_for(struct recorder *recorder, int ms)
{
	struct pollfd fds[] = {
		{ .fd = recorder->messages_fd, .events = POLLIN },
		{ .fd = recorder->ack_fd, .events = POLLIN },
	};

	if (poll(fds, ARRAY_SIZE(fds), ms) <= 0)
		return false;
	if (fds[0].revents)
		pass_on_messages(recorder);
	else
		take_answer(recorder);
	return true;
}

void recorder_nap(struct recorder *recorder, int ms)
{
	listen_for(recorder, ms);
}

bool recorder_await(struct recorder *recorder)
{
	while (!recorder->has_answered && !cli_stop_signal && !child_has_ended(&recorder->perf))
		listen_for(recorder, NAP_MS);
	return recorder->has_answered;
}

/* Between answering one ping and the next, perf has emptied its rings. */
uint64_t recorder_prod(struct recorder *recorder, uint64_t now)
{
	uint64_t written = recorder->ping_times[0];

	if (recorder->ack_fd < 0 || recorder->is_pinged ||
	    now - recorder->ping_times[1] < NAP_MS * NSEC_PER_MSEC / 2)
		return 0;
	recorder->ping_times[0] = recorder->ping_times[1];
	recorder->ping_times[1] = now;
	recorder->is_pinged = !pm_write_all(recorder->control_fd, "ping\n", strlen("ping\n"));
	return written;
}

void recorder_stop(struct recorder *recorder)
{
	if (!child_has_ended(&recorder->perf))
		kill(recorder->perf.pid, SIGINT);
	/* Its messages end a moment before it does. */
	while (recorder->messages_fd >= 0)
		if (!listen_for(recorder, NAP_MS) && child_has_ended(&recorder->perf) &&
		    !listen_for(recorder, 0))
			break;
	child_wait(&recorder->perf);
}
