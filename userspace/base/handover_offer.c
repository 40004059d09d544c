// SPDX-License-Identifier: MIT
#include <sys/resource.h>

#include "handover.h"

/* Out of the way of the descriptors that programs and scripts choose. */
#define HIGH_FD 100

/* Sealed, so that the command cannot cut it short under anyone's mapping. */
static int create(struct pm_handover *handover, const char *name)
{
	int high;

	handover->fd = memfd_create(name, MFD_ALLOW_SEALING);
	if (handover->fd < 0)
		return -errno;
	high = fcntl(handover->fd, F_DUPFD, HIGH_FD);
	if (high >= 0) {
		close(handover->fd);
		handover->fd = high;
	}
	if (fchmod(handover->fd, 0600) || ftruncate(handover->fd, (off_t)handover->size) ||
	    fcntl(handover->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return -errno;
	return 0;
}

static int publish(int fd, const struct pm_handover_kind *kind)
{
	union pm_handover_address address = {
		.pid = getpid(), .fd = fd, .tag = kind->tag, .is_set = 1,
	};
	struct rlimit limit;
	struct stat file;
	char text[64];

	if (fstat(fd, &file) || getrlimit(RLIMIT_LOCKS, &limit))
		return -errno;
	address.inode = file.st_ino;
	limit.rlim_cur = address.limit;
	/* Under a hard limit it fails, which leaves the variable. */
	setrlimit(RLIMIT_LOCKS, &limit);
	snprintf(text, sizeof(text), "%d:%d:%ju", getpid(), fd, (uintmax_t)file.st_ino);
	return setenv(kind->variable, text, 1) ? -errno : 0;
}

int pm_handover_offer(struct pm_handover *handover, const struct pm_handover_kind *kind)
{
	struct rlimit limit;
	void *memory;
	int err;

	*handover = (struct pm_handover){ .size = kind->most_size };
	if (!getrlimit(RLIMIT_FSIZE, &limit))
		handover->size = pm_min(handover->size, limit.rlim_cur);
	if (handover->size < kind->least_size)
		return -EFBIG;
	err = create(handover, kind->name);
	if (err)
		return err;
	memory = mmap(NULL, handover->size, PROT_READ | PROT_WRITE, MAP_SHARED, handover->fd, 0);
	if (memory == MAP_FAILED)
		return -errno;
	madvise(memory, handover->size, MADV_DONTDUMP);
	handover->memory = memory;
	handover->memory->version = kind->version;
	return publish(handover->fd, kind);
}

const char *pm_handover_failure(const struct pm_handover *handover)
{
	int32_t err = handover->memory ? handover->memory->error : 0;

	if (err == -EPROTONOSUPPORT)
		return "its libperfmark is of another version";
	return err ? strerror(abs(err % 4096)) : NULL;
}

void pm_handover_close(struct pm_handover *handover)
{
	if (!handover->memory)
		return;
	munmap(handover->memory, handover->size);
	close(handover->fd);
	handover->memory = NULL;
}
