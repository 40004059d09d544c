// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "proc.h"
#include "util.h"

int pm_proc_tids(struct pm_tids *threads, pid_t pid)
{
	const struct dirent *entry;
	size_t capacity = 0;
	char path[32];
	int err = 0;
	DIR *dir;

	*threads = (struct pm_tids){ 0 };
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	dir = opendir(pid ? path : "/proc/self/task");
	if (!dir)
		return errno == ENOENT ? -ESRCH : -errno;
	while (!err && (entry = readdir(dir))) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		err = pm_reserve(&threads->tids, &capacity, threads->nr + 1, sizeof(tid));
		if (!err && tid)
			threads->tids[threads->nr++] = tid;
	}
	closedir(dir);
	return err;
}

FILE *pm_proc_open(pid_t tid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	return fopen(path, "re");
}

pid_t pm_proc_status_id(pid_t tid, const char *key)
{
	FILE *file = pm_proc_open(tid, "status");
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

bool pm_proc_has(pid_t tid, const char *name, const char *text)
{
	FILE *file = pm_proc_open(tid, name);
	bool found = false;
	char *line = NULL;
	size_t capacity = 0;
	ssize_t size;

	if (!file)
		return false;
	while (!found && (size = getline(&line, &capacity, file)) > 0)
		found = memmem(line, size, text, strlen(text));
	free(line);
	fclose(file);
	return found;
}

void pm_proc_allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}
