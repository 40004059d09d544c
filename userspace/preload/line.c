// SPDX-License-Identifier: MIT
/*
 * The line to the keeper. Each hit has a connection of its own, so there is no
 * descriptor for the program to close, and nothing to mend after fork() or exec().
 */
#include <perfmark.h>
#include <sys/syscall.h>

#include "hooks.h"

struct trigger_list triggers;

static struct sockaddr_un address;
static socklen_t address_size;
static const char *secret;
static char gate;
static bool keeper_is_gone;

/* On a copy: the program may overwrite its environment, as for a process title. */
static void __attribute__((constructor(101))) read_environment(void)
{
	static char copy[(TRIGGER_MAX + 1) * (TRIGGER_MAX_TEXT + 1)];
	const char *value = secure_getenv(PRELOAD_TRIGGERS), *scope, *line;
	struct trigger_error error;
	int saved_errno = errno;
	char *rest = copy;

	if (!value || strlen(value) >= sizeof(copy))
		return;
	strcpy(copy, value);
	address_size = preload_address(&address, strsep(&rest, "\n"));
	secret = strsep(&rest, "\n");
	scope = strsep(&rest, "\n");
	if (!scope || strlen(secret) != PRELOAD_SECRET_SIZE)
		return;
	gate = *scope;
	while ((line = strsep(&rest, "\n")) && *line >= '0' && *line <= '0' + TRIGGER_STOP)
		if (trigger_add(&triggers, *line - '0', line + 1, &error))
			break;
	errno = saved_errno;
}

/* syscall() is no cancellation point, and does not come back to our own hooks. */
static int32_t exchange(long fd, const struct preload_hit *hit)
{
	size_t path_size = hit->call.present & BIT(FIELD_PATH) ? strlen(hit->call.path) : 0;
	int32_t change = 0;

	if (TEMP_FAILURE_RETRY(syscall(SYS_connect, fd, &address, address_size))) {
		if (errno == ECONNREFUSED)
			__atomic_store_n(&keeper_is_gone, true, __ATOMIC_RELAXED);
		return 0;
	}
	if (TEMP_FAILURE_RETRY(syscall(SYS_sendto, fd, hit,
				       offsetof(struct preload_hit, call.path) + path_size,
				       MSG_NOSIGNAL, NULL, 0)) > 0)
		TEMP_FAILURE_RETRY(syscall(SYS_read, fd, &change, sizeof(change)));
	return change;
}

void tell_keeper(struct preload_hit *hit)
{
	int scope = gate == 'p' ? PERFMARK_PROCESS : PERFMARK_THREAD;
	int32_t change;
	long fd;

	if (!hit->triggers || __atomic_load_n(&keeper_is_gone, __ATOMIC_RELAXED))
		return;
	memcpy(hit->secret, secret, sizeof(hit->secret));
	hit->tid = (int32_t)syscall(SYS_gettid);
	fd = syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return;
	change = exchange(fd, hit);
	syscall(SYS_close, fd);
	for (; gate != '-' && change > 0; change--)
		perfmark_gate_open(PRELOAD_GATE, scope);
	for (; gate != '-' && change < 0; change++)
		perfmark_gate_close(PRELOAD_GATE, scope);
}
