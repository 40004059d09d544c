// SPDX-License-Identifier: MIT
#include <sys/socket.h>
#include <sys/wait.h>

#include "cli/ui/cli.h"
#include "child.h"

int (*child_before_exec)(void);
volatile sig_atomic_t cli_stop_signal;
static volatile sig_atomic_t running_child;

static void on_stop_signal(int signal, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	(void)context;
	cli_stop_signal = signal;
	if (running_child && info->si_code != SI_KERNEL)
		kill(running_child, signal);
	errno = saved_errno;
}

void cli_catch_signals(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	const struct sigaction action = { .sa_sigaction = on_stop_signal, .sa_flags = SA_SIGINFO };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		struct sigaction old;

		sigaction(signals[i], NULL, &old);
		/* nohup's choice stands. */
		if (signals[i] != SIGHUP || old.sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	}
}

static bool is_program(const char *path)
{
	struct stat file;

	return !access(path, X_OK) && !stat(path, &file) && S_ISREG(file.st_mode);
}

bool child_find(const char *name, char path[PATH_MAX])
{
	const char *directory = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(name, '/'))
		return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && !access(path, F_OK);
	do {
		int length = (int)strcspn(directory, ":");

		snprintf(path, PATH_MAX, "%.*s%s%s", length, directory, length ? "/" : "", name);
		if (is_program(path))
			return true;
		directory += length;
	} while (*directory++);
	return false;
}

/* One byte on @socket says go. A failed exec answers with its errno, a good one closes it. */
static _Noreturn void exec_when_told(int socket, char **argv)
{
	char path[PATH_MAX], go;
	/* Now, because whoever attaches to us would see the search. */
	bool is_found = child_find(argv[0], path);
	int error;

	if (TEMP_FAILURE_RETRY(read(socket, &go, 1)) != 1)
		_exit(EXIT_FAILURE);
	error = child_before_exec ? child_before_exec() : 0;
	if (error) {
		send(socket, &(int){ 0 }, sizeof(int), MSG_NOSIGNAL);
		_exit(error);
	}
	execvp(is_found ? path : argv[0], argv);
	error = errno;
	send(socket, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int child_prepare(struct child *child, char **argv)
{
	int sockets[2], error;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return cli_error("cannot start %s: %s", argv[0], strerror(errno));
	*child = (struct child){ .pid = fork(), .socket = sockets[0], .name = argv[0] };
	error = errno;
	if (!child->pid) {
		close(sockets[0]);
		exec_when_told(sockets[1], argv);
	}
	close(sockets[1]);
	if (child->pid < 0) {
		close(sockets[0]);
		return cli_error("cannot start %s: %s", argv[0], strerror(error));
	}
	/* If it was left ignored, the kernel would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	return 0;
}

void child_go(struct child *child)
{
	running_child = child->pid;
	cli_catch_signals();
	send(child->socket, "", 1, MSG_NOSIGNAL);
}

int child_check_exec(struct child *child)
{
	ssize_t size;
	int error;

	size = TEMP_FAILURE_RETRY(read(child->socket, &error, sizeof(error)));
	close(child->socket);
	if (size != sizeof(error))
		return 0;
	/* With 0 the child has said why. */
	if (error)
		cli_error("cannot run %s: %s", child->name, strerror(error));
	return child_wait(child);
}

int child_start(struct child *child)
{
	child_go(child);
	return child_check_exec(child);
}

void child_cancel(struct child *child)
{
	shutdown(child->socket, SHUT_RDWR);
	close(child->socket);
	child_wait(child);
}

static void reap(struct child *child, int flags)
{
	int status = W_EXITCODE(EXIT_FAILURE, 0);

	if (child->ended || !TEMP_FAILURE_RETRY(waitpid(child->pid, &status, flags)))
		return;
	if (running_child == child->pid)
		running_child = 0;
	child->ended = true;
	child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

bool child_has_ended(struct child *child)
{
	reap(child, WNOHANG);
	return child->ended;
}

int child_wait(struct child *child)
{
	reap(child, 0);
	return child->status;
}
