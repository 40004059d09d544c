// SPDX-License-Identifier: MIT
#include <poll.h>
#include <sys/socket.h>

#include "cli/ui/cli.h"
#include "decode/arena/collector.h"
#include "decode/arena/join.h"
#include "decode/perfdata/writer.h"
#include "flight.h"

#define PIPE_SIZE (1 << 20)

int collect_prepare(struct collect *collect, const struct record_request *request,
		    const struct record_machine *machine, const struct destination *to)
{
	int err;

	*collect = (struct collect){
		.perfs_fd = to->stream_fd, .perfs_pipe = -1,
		.request = request, .to = to, .has_perf = machine->has_perf,
	};
	err = machine->has_arena ? pm_handover_offer(&collect->arena, &PM_ARENA_HANDOVER) : 0;
	return err ? cli_error("cannot make room for the marks: %s", strerror(-err)) : 0;
}

int collect_open_output(struct collect *collect)
{
	struct pm_outfile trial;
	struct pm_error error;
	int ends[2];

	if (collect->has_perf && collect->arena.memory && collect->to->stream_fd >= 0) {
		collect->perfs_fd = pm_temporary_file(&error);
		return collect->perfs_fd < 0 ? cli_error("%s", error.text) : 0;
	}
	if (!record_is_flight(collect->request))
		return 0;
	if (pm_outfile_open(&trial, collect->to->path, PM_OUTFILE_PRIVATE, &error))
		return cli_error("%s", error.text);
	pm_outfile_drop(&trial);
	if (!collect->has_perf)
		return 0;
	if (pipe2(ends, O_CLOEXEC))
		return cli_error("cannot start perf: %s", strerror(errno));
	fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
	collect->perfs_pipe = ends[0];
	collect->perfs_fd = ends[1];
	return 0;
}

static int open_marks(struct collect *collect)
{
	const struct destination *to = collect->to;
	struct pm_error error;

	if (to->stream_fd >= 0) {
		collect->marks_fd = collect->has_perf ? pm_temporary_file(&error) : to->stream_fd;
		return collect->marks_fd < 0 ? cli_error("%s", error.text) : 0;
	}
	if (collect->has_perf) {
		snprintf(collect->marks_path, sizeof(collect->marks_path), "%s.marks.XXXXXX",
			 to->path);
		collect->marks_fd = mkostemp(collect->marks_path, O_CLOEXEC);
	} else {
		collect->marks_fd = open(to->path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	}
	if (collect->marks_fd < 0)
		return cli_error("cannot write to %s: %s", *collect->marks_path ? collect->marks_path :
				 to->path, strerror(errno));
	return 0;
}

static int write_marks(struct collect *collect, struct pm_collector *collector)
{
	struct pollfd lifeline = { .fd = collect->lifeline };
	static struct pm_writer writer;
	struct pm_record record;
	int err;

	err = pm_writer_start_anew(&writer, &collector->meta, collect->marks_fd,
				   collect->marks_fd == collect->to->stream_fd);
	if (err)
		return cli_error("out of memory");
	while (!err && !collector->has_ended) {
		if (poll(&lifeline, 1, collector->is_behind ? 0 : PM_COLLECTOR_NAP_MS) > 0)
			pm_collector_stop(collector);
		err = pm_collector_round(collector);
		while (!err && pm_collector_next(collector, &record))
			err = pm_writer_add(&writer, &record, 0);
		if (!err)
			err = pm_writer_flush(&writer);
	}
	err = pm_writer_finish(&writer) ?: err;
	return err ? cli_error("cannot write the marks: %s", strerror(-err)) : 0;
}

static int join(struct collect *collect)
{
	const struct destination *to = collect->to;
	struct pm_outfile file;
	struct pm_error error;
	char path[32];

	if (to->stream_fd >= 0) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d", collect->perfs_fd);
		if (pm_join_marks(path, collect->marks_fd, to->stream_fd, &error))
			return cli_error("cannot add the marks: %s", error.text);
		return 0;
	}
	if (!pm_outfile_open(&file, to->path, PM_OUTFILE_PRIVATE, &error)) {
		if (pm_join_marks(to->path, collect->marks_fd, file.fd, &error)) {
			pm_outfile_drop(&file);
		} else if (!pm_outfile_commit(&file, &error)) {
			unlink(collect->marks_path);
			return 0;
		}
	}
	return cli_error("cannot add the marks to the recording: %s; they are in %s", error.text,
			 collect->marks_path);
}

static int collect_marks(struct collect *collect, pid_t command, int perf_pipe)
{
	struct pm_collector *collector;
	int status;

	if (pm_collector_open(&collect->arena, command, &collector))
		return cli_error("out of memory");
	collector->follows_threads = !collect->has_perf;
	pm_collector_tie_to_thread(collector);
	send(collect->lifeline, "", 1, MSG_NOSIGNAL);
	status = write_marks(collect, collector);
	if (collect->has_perf) {
		poll(&(struct pollfd){ .fd = perf_pipe }, 1, -1);
		status |= join(collect);
	}
	return status;
}

static _Noreturn void collect_and_exit(struct collect *collect, const struct child *command,
				       int perf_pipe)
{
	static const int ignored[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ, SIGUSR2 };
	pid_t pid = command ? command->pid : 0;

	setsid();
	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);
	/* The command exits unrun if we end first, and tells that by its socket. */
	if (command)
		close(command->socket);
	_exit(record_is_flight(collect->request) ? flight_run(collect, pid) :
						   collect_marks(collect, pid, perf_pipe));
}

int collect_start(struct collect *collect, const struct child *command, int perf_pipe)
{
	bool is_flight = record_is_flight(collect->request);
	int ends[2];
	char ready;

	if (!is_flight && !collect->arena.memory)
		return 0;
	if (!is_flight && open_marks(collect))
		return EXIT_FAILURE;
	if (collect->perfs_pipe >= 0)
		close(collect->perfs_fd);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return cli_error("cannot collect the marks: %s", strerror(errno));
	collect->process = (struct child){ .pid = fork(), .socket = -1 };
	collect->lifeline = ends[!!collect->process.pid];
	close(ends[!collect->process.pid]);
	if (!collect->process.pid)
		collect_and_exit(collect, command, perf_pipe);
	if (collect->process.pid < 0)
		return cli_error("cannot collect the marks: %s", strerror(errno));
	pm_close_at(&collect->perfs_pipe);
	/* If it ends instead, collect_has_failed() says so. */
	TEMP_FAILURE_RETRY(recv(collect->lifeline, &ready, 1, 0));
	return 0;
}

void collect_tell(const struct collect *collect, const struct pm_flight_news *news)
{
	send(collect->lifeline, news, sizeof(*news), MSG_NOSIGNAL | MSG_DONTWAIT);
}

uint64_t collect_room(const struct collect *collect)
{
	struct stat marks, perfs;

	if (!*collect->marks_path || fstat(collect->marks_fd, &marks) ||
	    stat(collect->to->path, &perfs))
		return 0;
	return marks.st_size + perfs.st_size;
}

bool collect_has_failed(struct collect *collect)
{
	return collect->process.pid > 0 && child_has_ended(&collect->process);
}

void collect_stop(struct collect *collect)
{
	if (collect->process.pid > 0)
		close(collect->lifeline);
}

int collect_finish(struct collect *collect)
{
	int status = collect->process.pid > 0 ? child_wait(&collect->process) : 0;
	const char *failure = pm_handover_failure(&collect->arena);

	if (status > 128)
		cli_error("the process that collects the marks was killed%s%s",
			  *collect->marks_path ? "; those so far are in " : "", collect->marks_path);
	if (failure)
		cli_error("a process's marks were not recorded: %s", failure);
	return status || failure;
}
