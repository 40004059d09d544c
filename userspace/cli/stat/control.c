// SPDX-License-Identifier: MIT
/* The control input: "start [TID]", "stop [TID]" and "quit", one to a line. */
#include "stat.h"

#define BLANKS " \t\r"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static int ack = -1;
static char line[128];
static size_t line_size;
/* It is too long or has a NUL. */
static bool line_is_bad;

/* Holding both ends of a fifo, we never wait for the other, and writers may come and go. */
static int open_end(const char *path, int flags, int *fd)
{
	struct stat file;

	if (!strcmp(path, "-"))
		*fd = fcntl(flags == O_RDONLY ? STDIN_FILENO : STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (!stat(path, &file) && S_ISFIFO(file.st_mode) && strncmp(path, "/dev/", 5) != 0)
		*fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	else
		*fd = open(path, flags | O_CLOEXEC, 0666);
	return *fd < 0 ? cli_error("cannot open %s: %s", path, strerror(errno)) : 0;
}

int stat_control_open(struct stat_job *job)
{
	if (!job->control)
		return 0;
	return open_end(job->control, O_RDONLY, &job->control_fd) ?:
	       (job->ack ? open_end(job->ack, O_WRONLY | O_CREAT | O_TRUNC, &ack) : 0);
}

static int switch_task(bool start, const char *word, struct pm_error *error)
{
	uint64_t id = 0;
	int err;

	if (word && (!pmc_parse_number(word, 10, &id) || !id || id > INT32_MAX))
		return pm_fail(error, -EINVAL, "'%s' is not a thread's id", word);
	err = stat_whole_switch((pid_t)id, start);
	if (err == -ESRCH)
		return pm_fail(error, err, "thread %s is not one that was attached to", word);
	return err ? pm_fail(error, err, "cannot switch the counters: %s", strerror(-err)) : 0;
}

/* Returns 1 for a line that says nothing. */
static int obey(struct stat_job *job, char *text, struct pm_error *error)
{
	const char *verb, *id;

	if (line_is_bad)
		return pm_fail(error, -EINVAL, "a line is too long, or is not UTF-8 text");
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	text[strcspn(text, "#")] = '\0';
	verb = strtok_r(text, BLANKS, &text);
	if (!verb)
		return 1;
	id = strtok_r(NULL, BLANKS, &text);
	if (id && strtok_r(NULL, BLANKS, &text))
		return pm_fail(error, -EINVAL, "'%s' has too many words after it", verb);
	if (!strcasecmp(verb, "start") || !strcasecmp(verb, "stop"))
		return switch_task(!strcasecmp(verb, "start"), id, error);
	if (id || strcasecmp(verb, "quit") != 0)
		return pm_fail(error, -EINVAL, "'%s' is not start [TID], stop [TID] or quit", verb);
	job->quit = true;
	return 0;
}

static void end_line(struct stat_job *job)
{
	struct pm_error error = { "" };
	int err;

	line[line_size] = '\0';
	err = obey(job, line, &error);
	line_size = 0;
	line_is_bad = false;
	if (err < 0) {
		cli_error("control input: %s", error.text);
		job->incomplete = true;
	}
	if (err <= 0 && ack >= 0 &&
	    dprintf(ack, "%s%s\n", err ? "error: " : "ok", error.text) < 0) {
		cli_warn("no more answers go to %s: %s", job->ack, strerror(errno));
		close(ack);
		ack = -1;
	}
}

int stat_control_serve(struct stat_job *job)
{
	char bytes[4096];
	ssize_t size = read(job->control_fd, bytes, sizeof(bytes));

	if (size < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;
	if (size < 0)
		return cli_error("cannot read %s: %s", job->control, strerror(errno));
	if (!size) {
		end_line(job);
		close(job->control_fd);
		job->control_fd = -1;
	}
	for (ssize_t i = 0; i < size && !job->quit; i++) {
		if (bytes[i] == '\n' || bytes[i] == '\r')
			end_line(job);
		else if (bytes[i] && line_size < sizeof(line) - 1)
			line[line_size++] = bytes[i];
		else
			line_is_bad = true;
	}
	return 0;
}
