// SPDX-License-Identifier: MIT
#include <elfutils/libdwelf.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "analysis/recording.h"
#include "builds.h"

/* The bytes of an entry in the header's list of build ids: a pid, the id and padding. */
#define NOTED_ID_OFFSET 12
#define NOTED_PATH_OFFSET 36

int build_open(const char *path)
{
	int place PM_CLOSE = open(path, O_PATH | O_CLOEXEC);
	struct stat status;
	char again[32];

	if (place < 0 || fstat(place, &status) || !S_ISREG(status.st_mode))
		return -1;
	snprintf(again, sizeof(again), "/proc/self/fd/%d", place);
	return open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

size_t build_id_read(int fd, uint8_t id[PM_BUILD_ID_SIZE])
{
	const void *bytes;
	ssize_t size;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
	size = size > 0 && size <= PM_BUILD_ID_SIZE ? size : 0;
	memset(id, 0, PM_BUILD_ID_SIZE);
	if (size)
		memcpy(id, bytes, size);
	elf_end(elf);
	return size;
}

bool build_find_noted_id(struct pm_file *file, const char *path, uint8_t id[PM_BUILD_ID_SIZE])
{
	char *list PM_FREE = NULL;
	struct perf_event_header header;
	bool is_found = false;
	size_t size = 0;

	if (pm_file_read_feature(file, PM_FEATURE_BUILD_ID, (void **)&list, &size))
		return false;
	for (size_t at = 0; !is_found && size - at > NOTED_PATH_OFFSET; at += header.size) {
		memcpy(&header, list + at, sizeof(header));
		if (header.size <= NOTED_PATH_OFFSET || header.size > size - at)
			break;
		is_found = !strncmp(list + at + NOTED_PATH_OFFSET, path,
				    header.size - NOTED_PATH_OFFSET);
		memcpy(id, list + at + NOTED_ID_OFFSET, PM_BUILD_ID_SIZE);
	}
	return is_found;
}

/* Layered file systems show other devices, and other upper halves of inodes, than perf sees. */
static bool has_inode(const struct stat *status, const struct pm_mapping *mapping)
{
	return (uint32_t)status->st_ino == (uint32_t)mapping->inode;
}

static bool is_same_file(int fd, const struct stat *status, const struct pm_mapping *mapping)
{
	char path[PATH_MAX + 32];
	long generation = 0;
	struct stat its;

	if (has_inode(status, mapping))
		return !mapping->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
		       (uint32_t)generation == (uint32_t)mapping->generation;
	/* perf looks into the container of a process that still runs. */
	snprintf(path, sizeof(path), "/proc/%d/root%s", mapping->pid, mapping->path);
	return !stat(path, &its) && has_inode(&its, mapping);
}

static uint64_t written_ns(const struct stat *status)
{
	return status->st_mtim.tv_sec * (uint64_t)NSEC_PER_SEC + status->st_mtim.tv_nsec;
}

/* Packages and cp -p give a new file an old time. */
static uint64_t born_ns(int fd, const struct stat *status)
{
	struct statx more = {};

	statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &more);
	return pm_max(written_ns(status),
		      more.stx_btime.tv_sec * (uint64_t)NSEC_PER_SEC + more.stx_btime.tv_nsec);
}

static bool differs(const struct pm_reader_facts *facts, int fd, const struct pm_mapping *mapping,
		    uint64_t time)
{
	uint8_t noted[PM_BUILD_ID_SIZE], now[PM_BUILD_ID_SIZE];
	struct stat status, recording;
	uint64_t age_ns = pm_sub(facts->last_time, time ?: facts->first_time);

	if (fstat(fd, &status) || fstat(facts->file->fd, &recording))
		return false;
	/*
	 * If the file is not what perf noted, perf takes that from its cache or gives no names.
	 * One that was installed again since says nothing about the build that ran.
	 */
	if (build_find_noted_id(facts->file, mapping->path, noted) &&
	    (!build_id_read(fd, now) || memcmp(noted, now, sizeof(now)) != 0 ||
	     born_ns(fd, &status) > written_ns(&recording)))
		return false;
	return !is_same_file(fd, &status, mapping) ||
	       written_ns(&status) > pm_sub(written_ns(&recording), age_ns);
}

/* An inode means something only on the machine that recorded it. */
bool build_is_replaced(void *recording, const struct pm_mapping *mapping, uint64_t time)
{
	int fd PM_CLOSE = -1;
	const struct pm_reader_facts facts =
		pm_reader_facts(((struct pm_recording *)recording)->reader);
	struct utsname machine;

	if (!mapping->inode || !facts.meta->hostname || uname(&machine) ||
	    strcmp(facts.meta->hostname, machine.nodename))
		return false;
	fd = build_open(mapping->path);
	return fd >= 0 && differs(&facts, fd, mapping, time);
}
