// SPDX-License-Identifier: MIT
/* The other end of the preload library. Anyone can connect, so a hit must bring the secret. */
#include <libgen.h>
#include <sys/random.h>

#include "trigger/language/preload.h"
#include "keeper.h"

#define LIBRARY "perfmark/libperfmark-preload.so"

static char secret[PRELOAD_SECRET_SIZE + 1];
static struct source callers = { .fd = -1 };

static int export_plan(const struct trigger_plan *plan, const char *name)
{
	char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);
	int err;

	if (!file)
		return -errno;
	fprintf(file, "%s\n%s\n%c", name, secret, !plan->gates ? '-' : plan->whole_process ? 'p' :
		't');
	for (unsigned int i = 0; i < plan->list.nr; i++) {
		fprintf(file, "\n%d", plan->list.at[i].role);
		for (const char *at = plan->list.at[i].text; *at; at++)
			fputc(*at == '\n' ? ' ' : *at, file);
	}
	err = fclose(file) || setenv(PRELOAD_TRIGGERS, text, 1) ? -errno : 0;
	free(text);
	return err;
}

int preloaded_create(const struct trigger_plan *plan)
{
	struct sockaddr_un address;
	uint64_t random[2];
	char name[32];
	int fd, err;

	if (getrandom(random, sizeof(random), GRND_INSECURE) < 0)
		return -errno;
	snprintf(name, sizeof(name), "perfmark-%016" PRIx64, random[0]);
	snprintf(secret, sizeof(secret), "%016" PRIx64, random[1]);
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return -errno;
	if (bind(fd, (struct sockaddr *)&address, preload_address(&address, name)) ||
	    listen(fd, SOMAXCONN))
		err = -errno;
	else
		err = export_plan(plan, name);
	if (err)
		close(fd);
	return err ?: fd;
}

static void take_hit(const struct trigger_plan *plan, int fd, struct preload_hit *message)
{
	uint32_t set = message->triggers & triggers_preloaded(plan);
	struct hit hit = { .plan = plan, .tid = message->tid, .call = &message->call };
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	if (memcmp(message->secret, secret, sizeof(message->secret)) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return;
	hit.pid = peer.pid;
	if (tgkill(hit.pid, hit.tid, 0) && errno != EPERM) {
		report_fault(NULL, "process %d is gone or in another PID namespace; its hits are left out",
			     hit.pid);
		return;
	}
	if (message->returned)
		windows_return(&hit, set);
	else
		windows_enter(&hit, set);
	send(fd, &hit.change, sizeof(hit.change), MSG_NOSIGNAL);
}

/* False if its message has yet to come. */
static bool serve(const struct trigger_plan *plan, int fd)
{
	const size_t head = offsetof(struct preload_hit, call.path);
	struct preload_hit message;
	ssize_t size = recv(fd, &message, head + PATH_MAX - 1, 0);

	if (size < 0 && errno == EAGAIN)
		return false;
	if (size >= (ssize_t)head) {
		message.call.path[size - head] = '\0';
		take_hit(plan, fd, &message);
	}
	close(fd);
	return true;
}

static void on_message(const struct trigger_plan *plan, struct source *caller)
{
	if (serve(plan, caller->fd))
		free(caller);
}

static void on_caller(const struct trigger_plan *plan, struct source *source)
{
	int fd = accept4(source->fd, NULL, NULL, SOCK_NONBLOCK);
	struct source *caller;

	if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
		report_fault(NULL, "out of descriptors, so later hits are left out; raise 'ulimit -Hn'");
		preloaded_stop();
	}
	if (fd < 0 || serve(plan, fd))
		return;
	caller = keeper_alloc(sizeof(*caller));
	*caller = (struct source){ fd, on_message };
	loop_add(caller);
}

int preloaded_start(int fd)
{
	callers = (struct source){ fd, on_caller };
	return loop_add(&callers);
}

void preloaded_stop(void)
{
	if (callers.fd >= 0)
		close(callers.fd);
	callers.fd = -1;
}

/* It is found from the command, so that an installed tree can be moved. */
static bool find_library(char library[PATH_MAX])
{
	static const char *const places[] = {
		"lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu",
	};
	char self[PATH_MAX], guess[PATH_MAX + 64];
	const char *directory;

	if (getenv("PERFMARK_PRELOAD"))
		return realpath(getenv("PERFMARK_PRELOAD"), library);
	if (!realpath("/proc/self/exe", self))
		return false;
	directory = dirname(self);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(guess, sizeof(guess), "%s/../%s/" LIBRARY, directory, places[i]);
		if (realpath(guess, library))
			return true;
	}
	return false;
}

/* Ours comes last and passes each call on, so AddressSanitizer need not insist on being first. */
int preloaded_join(const struct trigger_plan *plan, struct pm_error *error)
{
	char library[PATH_MAX];

	if (!find_library(library))
		return pm_fail(error, -ENOENT,
			       "cannot find lib/" LIBRARY "; set PERFMARK_PRELOAD to its path");
	if (strpbrk(library, " :"))
		return pm_fail(error, -EINVAL, "LD_PRELOAD cannot hold '%.400s'; copy it to a path without spaces and colons, and set PERFMARK_PRELOAD to that",
			       library);
	if (!environment_add("LD_PRELOAD", library) ||
	    !environment_add("ASAN_OPTIONS", "verify_asan_link_order=0") ||
	    (plan->takes_trace_marker && setenv(PRELOAD_TRACE_MARKER, "1", 1)))
		return pm_fail(error, -ENOMEM, "out of memory");
	return 0;
}
