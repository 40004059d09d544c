// SPDX-License-Identifier: MIT
#include <dirent.h>

#include "base/proc.h"
#include "base/util.h"
#include "identity.h"

static uint32_t pidns_of(const char *process)
{
	char path[300];
	struct stat ns;

	snprintf(path, sizeof(path), "/proc/%s/ns/pid", process);
	return stat(path, &ns) ? 0 : (uint32_t)ns.st_ino;
}

uint32_t pm_own_pidns(void)
{
	return pidns_of("self");
}

/* The id that a thread has for itself, which is the last of its ids. */
static uint32_t inner_id(pid_t tid)
{
	FILE *status = pm_proc_open(tid, "status");
	uint32_t id = 0;
	char line[512];

	while (status && !id && fgets(line, sizeof(line), status))
		if (!strncmp(line, "NSpid:\t", strlen("NSpid:\t")))
			id = strtoul(strrchr(line, '\t'), NULL, 10);
	if (status)
		fclose(status);
	return id;
}

static bool find_thread(struct perfmark_batch *head, pid_t pid)
{
	struct pm_tids threads;
	bool is_found = false;

	pm_proc_tids(&threads, pid);
	/* It is likely to be among the youngest. */
	for (size_t i = threads.nr; !is_found && i--;) {
		is_found = inner_id(threads.tids[i]) == head->ns_tid;
		if (is_found) {
			head->pid = pid;
			head->tid = threads.tids[i];
		}
	}
	free(threads.tids);
	return is_found;
}

bool pm_identity_find(struct perfmark_batch *head)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;
	bool is_found = false;

	while (processes && !is_found && (entry = readdir(processes))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && pidns_of(entry->d_name) == head->pidns && inner_id(pid) == head->ns_pid)
			is_found = find_thread(head, pid);
	}
	if (processes)
		closedir(processes);
	return is_found;
}
