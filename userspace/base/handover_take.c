// SPDX-License-Identifier: MIT
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "handover.h"
#include "proc.h"

/* Not by getrlimit(): a sandbox that loads a plug-in need allow only what loading takes. */
static uint64_t limit_on_locks(void)
{
	PM_KEEP_ERRNO;
	static const char label[] = "Max file locks";
	static bool is_known;
	static uint64_t limit;
	char text[2048] = "";
	const char *line;
	int fd;

	if (is_known)
		return limit;
	fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/limits", O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		syscall(SYS_read, fd, text, sizeof(text) - 1);
		syscall(SYS_close, fd);
	}
	line = strstr(text, label);
	limit = line ? strtoull(line + strlen(label), NULL, 10) : 0;
	is_known = true;
	return limit;
}

bool pm_handover_find(const struct pm_handover_kind *kind, union pm_handover_address *address)
{
	char *text = getenv(kind->variable);

	*address = (union pm_handover_address){ .limit = 0 };
	if (getauxval(AT_SECURE) || pm_is_switched_off())
		return false;
	if (text && *text) {
		address->pid = strtoull(text, &text, 10);
		address->fd = strtoull(text + !!*text, &text, 10);
		address->inode = strtoull(text + !!*text, NULL, 10);
		return true;
	}
	address->limit = limit_on_locks();
	return address->is_set && address->tag == kind->tag;
}

/* The number of the descriptor may have become that of any file. */
static bool is_at(const struct stat *file, union pm_handover_address address)
{
	union pm_handover_address actual = { .inode = file->st_ino };

	return S_ISREG(file->st_mode) && !file->st_nlink && actual.inode == address.inode;
}

static void *find_mapping(const char *name, const struct stat *file)
{
	char inode[32];

	snprintf(inode, sizeof(inode), " %ju ", (uintmax_t)file->st_ino);
	pm_for_each_line(line, fopen("/proc/self/maps", "re"))
		if (strstr(line.at, name) && strstr(line.at, inode))
			return (void *)strtoul(line.at, NULL, 16);
	return NULL;
}

static void *map(const struct pm_handover_kind *kind, int fd, size_t size)
{
	struct pm_handover_head *head = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	int32_t err = head == MAP_FAILED ? -errno : -EPROTONOSUPPORT;

	if (head != MAP_FAILED && size >= kind->least_size && size <= kind->most_size &&
	    head->version == kind->version) {
		/* Else a core dump would fill in the whole file. */
		madvise(head, size, MADV_DONTDUMP);
		return head;
	}
	if (head != MAP_FAILED)
		munmap(head, size);
	(void)!pwrite(fd, &err, sizeof(err), offsetof(struct pm_handover_head, error));
	return NULL;
}

void *pm_handover_take(const struct pm_handover_kind *kind, bool is_plugin,
		       union pm_handover_address address, size_t *size)
{
	int fd = address.fd, opened PM_CLOSE = -1;
	struct stat file;
	char path[64];
	void *memory;

	if (fstat(fd, &file) || !is_at(&file, address)) {
		snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)address.pid, fd);
		if (stat(path, &file) || !is_at(&file, address))
			return NULL;
		opened = open(path, O_RDWR | O_CLOEXEC);
		fd = opened;
	}
	*size = file.st_size;
	memory = is_plugin ? find_mapping(kind->name, &file) : NULL;
	return memory || fd < 0 ? memory : map(kind, fd, *size);
}
