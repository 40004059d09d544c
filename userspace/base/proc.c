// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <sys/resource.h>

#include "proc.h"

void pm_pieces_end(struct pm_pieces *pieces)
{
	free(pieces->at);
	if (pieces->file)
		fclose(pieces->file);
}

int pm_proc_ids(struct pm_tids *ids, const char *directory)
{
	DIR *dir = opendir(directory);
	const struct dirent *entry;
	size_t capacity = 0;
	int err = 0;

	*ids = (struct pm_tids){ 0 };
	if (!dir)
		return errno == ENOENT ? -ESRCH : -errno;
	while (!err && (entry = readdir(dir))) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		err = id ? pm_append(ids->tids, ids->nr, capacity, id) : 0;
	}
	closedir(dir);
	return err;
}

int pm_proc_tids(struct pm_tids *threads, pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return pm_proc_ids(threads, pid ? path : "/proc/self/task");
}

FILE *pm_proc_open(pid_t tid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	return fopen(path, "re");
}

pid_t pm_proc_status_id(pid_t tid, const char *key)
{
	pm_for_each_line(line, pm_proc_open(tid, "status"))
		if (!strncmp(line.at, key, strlen(key)))
			return (pid_t)strtol(line.at + strlen(key), NULL, 10);
	return 0;
}

bool pm_proc_has(pid_t tid, const char *name, const char *text)
{
	pm_for_each_line(line, pm_proc_open(tid, name))
		if (memmem(line.at, line.size, text, strlen(text)))
			return true;
	return false;
}

void pm_proc_allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}
