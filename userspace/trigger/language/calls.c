// SPDX-License-Identifier: MIT
/*
 * The named fields of calls. Memory and descriptors are reached through the kernel,
 * even our own, so that a program's bad pointer stays the program's EFAULT.
 */
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "language.h"

#define PEER_FIELDS (BIT(FIELD_HOST) | BIT(FIELD_PORT))
#define NAMED_FIELDS (BIT(FIELD_FD) | BIT(FIELD_PATH) | PEER_FIELDS)

enum place { NOWHERE, ARG0, ARG1, ARG2, ARG3, ARG4, RESULT, IN_MESSAGE };

struct call_shape {
	const char *const *names;
	enum place fd;
	/* Without these two, they are those of the descriptor. */
	enum place path;
	/* A struct sockaddr, with its length in the next argument. */
	enum place address;
};

#define NAMES(...) ((const char *const[]) { __VA_ARGS__, NULL })

static const struct call_shape shapes[] = {
	{ NAMES("close", "fclose", "read", "write", "readv", "writev", "pread", "pwrite",
		"pread64", "pwrite64", "preadv", "pwritev", "preadv2", "pwritev2", "lseek",
		"fsync", "fdatasync", "sync_file_range", "ftruncate", "fallocate", "fadvise64",
		"fstat", "fstatfs", "fchmod", "fchown", "fchdir", "flock", "fcntl", "ioctl",
		"getdents", "getdents64", "dup", "dup2", "dup3", "sendfile", "splice",
		"copy_file_range", "epoll_wait", "epoll_pwait", "epoll_ctl", "io_uring_enter",
		"listen", "shutdown", "send", "recv", "recvfrom", "recvmsg", "recvmmsg",
		"sendmmsg", "getsockopt", "setsockopt", "getsockname", "getpeername"),
	  .fd = ARG0 },
	{ NAMES("mmap"), .fd = ARG4 },
	{ NAMES("socket", "accept", "accept4"), .fd = RESULT },
	{ NAMES("connect", "bind"), .fd = ARG0, .address = ARG1 },
	{ NAMES("sendto"), .fd = ARG0, .address = ARG4 },
	{ NAMES("sendmsg"), .fd = ARG0, .address = IN_MESSAGE },
	{ NAMES("open", "creat", "fopen"), .fd = RESULT, .path = ARG0 },
	{ NAMES("openat", "openat2"), .fd = RESULT, .path = ARG1 },
	{ NAMES("execve", "stat", "lstat", "statfs", "access", "chdir", "chroot", "mkdir",
		"rmdir", "unlink", "rename", "link", "readlink", "chmod", "chown", "lchown",
		"truncate", "mknod", "getxattr", "setxattr"), .path = ARG0 },
	{ NAMES("execveat", "newfstatat", "statx", "faccessat", "faccessat2", "mkdirat",
		"unlinkat", "renameat", "renameat2", "linkat", "readlinkat", "fchmodat",
		"fchownat", "mknodat", "utimensat", "symlink"), .path = ARG1 },
	{ NAMES("symlinkat"), .path = ARG2 },
	{},
};

const struct call_shape *call_shape_of(const char *name)
{
	const struct call_shape *shape;

	for (shape = shapes; shape->names; shape++)
		for (const char *const *each = shape->names; *each; each++)
			if (!strcmp(*each, name))
				return shape;
	return shape;
}

uint32_t call_shape_fields(const struct call_shape *shape)
{
	return (BIT(FIELD_FD) - 1) | (shape->path ? BIT(FIELD_PATH) : 0) |
	       (!shape->fd ? 0 : shape->path ? BIT(FIELD_FD) : NAMED_FIELDS);
}

static uint32_t late_fields(const struct call_shape *shape)
{
	if (shape->fd != RESULT)
		return BIT(FIELD_RET);
	return BIT(FIELD_RET) | (shape->path ? BIT(FIELD_FD) : NAMED_FIELDS);
}

bool trigger_needs_result(const struct trigger *trigger)
{
	return trigger->shape && trigger->fields & late_fields(trigger->shape);
}

size_t call_peek(pid_t tid, int64_t address, void *to, size_t size)
{
	const struct iovec local = { to, size }, remote = { (void *)(uintptr_t)address, size };
	ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);

	return got < 0 ? 0 : got;
}

/* In small steps, which stop short of pages that the program may not have touched. */
static void read_path(struct trigger_call *call, pid_t tid, int64_t address)
{
	const size_t step = 256;

	for (size_t used = 0, size; used < sizeof(call->path); used += size) {
		size = pm_min(step - (address + used) % step, sizeof(call->path) - used);
		if (call_peek(tid, address + used, call->path + used, size) != size)
			return;
		if (memchr(call->path + used, '\0', size)) {
			call->present |= BIT(FIELD_PATH);
			return;
		}
	}
}

/* What lies beyond the address's length is zero. */
static void take_address(struct trigger_call *call, const struct sockaddr_storage *address)
{
	const struct sockaddr_in6 *in6 = (const void *)address;
	const struct sockaddr_in *in = (const void *)address;
	const struct sockaddr_un *un = (const void *)address;

	if (address->ss_family == AF_INET6) {
		call->host = in6->sin6_addr;
		call->port = ntohs(in6->sin6_port);
		call->present |= PEER_FIELDS;
	} else if (address->ss_family == AF_INET) {
		call->host = (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff),
							       in->sin_addr.s_addr } };
		call->port = ntohs(in->sin_port);
		call->present |= PEER_FIELDS;
	} else if (address->ss_family == AF_UNIX) {
		snprintf(call->path, sizeof(call->path), "%c%.*s", un->sun_path[0] ?: '@',
			 (int)sizeof(un->sun_path) - 1, un->sun_path + 1);
		call->present |= BIT(FIELD_PATH);
	}
}

/* False if the call names none. */
static bool read_address(struct trigger_call *call, pid_t tid, enum place place,
			 struct sockaddr_storage *address)
{
	struct msghdr message = { 0 };

	if (place == IN_MESSAGE) {
		call_peek(tid, call->args[1], &message, sizeof(message));
	} else if (place) {
		message.msg_name = (void *)(uintptr_t)call->args[place - ARG0];
		message.msg_namelen = call->args[place - ARG0 + 1];
	}
	return message.msg_name && call_peek(tid, (intptr_t)message.msg_name, address,
					     pm_min(message.msg_namelen, sizeof(*address)));
}

static void find_peer(pid_t pid, int fd, struct sockaddr_storage *address)
{
	socklen_t size = sizeof(*address);
	long pidfd, copy;

	if (pid == getpid()) {
		getpeername(fd, (struct sockaddr *)address, &size);
		return;
	}
	pidfd = syscall(SYS_pidfd_open, pid, 0);
	copy = syscall(SYS_pidfd_getfd, pidfd, fd, 0);
	getpeername((int)copy, (struct sockaddr *)address, &size);
	syscall(SYS_close, copy);
	syscall(SYS_close, pidfd);
}

static void describe_descriptor(struct trigger_call *call, const struct call_shape *shape,
				uint32_t wanted, pid_t pid, pid_t tid)
{
	struct sockaddr_storage address = { 0 };
	struct stat file;
	char link[48];
	ssize_t size;

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", tid, call->fd);
	if (stat(link, &file))
		return;
	call->socket = S_ISSOCK(file.st_mode) ? file.st_ino : 0;
	if (call->socket && wanted & ~BIT(FIELD_FD)) {
		if (!read_address(call, tid, shape->address, &address))
			find_peer(pid, call->fd, &address);
		take_address(call, &address);
	} else if (wanted & BIT(FIELD_PATH)) {
		size = readlink(link, call->path, sizeof(call->path) - 1);
		call->path[size < 0 ? 0 : size] = '\0';
		call->present |= size < 0 ? 0 : BIT(FIELD_PATH);
	}
}

void call_describe(struct trigger_call *call, const struct trigger_list *list, uint32_t set,
		   pid_t pid, pid_t tid, bool returned)
{
	const struct call_shape *shape = list->at[__builtin_ctz(set)].shape;
	uint32_t wanted = 0;
	bool compares_fds = false;

	if (!returned) {
		call->present = 0;
		call->socket = 0;
	}
	for_each_bit(i, set) {
		const struct trigger *trigger = &list->at[i];

		wanted |= trigger->fields;
		compares_fds |= trigger->role != TRIGGER_DURING;
	}
	wanted &= NAMED_FIELDS & (returned ? late_fields(shape) : ~late_fields(shape));
	if (shape->path && wanted & BIT(FIELD_PATH)) {
		read_path(call, tid, call->args[shape->path - ARG0]);
		wanted &= ~BIT(FIELD_PATH);
	}
	if (!wanted || (returned && call->ret < 0))
		return;
	call->fd = (int32_t)(returned ? call->ret : call->args[shape->fd - ARG0]);
	call->present |= BIT(FIELD_FD);
	if (compares_fds || wanted != BIT(FIELD_FD))
		describe_descriptor(call, shape, wanted, pid, tid);
}
