// SPDX-License-Identifier: MIT
#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "proc.h"

FILE *proc_open(pid_t tid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	return fopen(path, "re");
}

pid_t proc_status_id(pid_t tid, const char *key)
{
	FILE *file = proc_open(tid, "status");
	char line[256];
	pid_t id = 0;

	if (!file)
		return 0;
	while (!id && fgets(line, sizeof(line), file))
		if (!strncmp(line, key, strlen(key)))
			id = (pid_t)strtol(line + strlen(key), NULL, 10);
	fclose(file);
	return id;
}

int proc_move_registers(enum __ptrace_request request, pid_t tid,
			struct user_regs_struct *registers)
{
	struct iovec vector = { registers, sizeof(*registers) };

	if (ptrace(request, tid, (long)NT_PRSTATUS, &vector))
		return -errno;
	return vector.iov_len == sizeof(*registers) ? 0 : -ENOEXEC;
}

void proc_allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}
