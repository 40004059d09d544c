// SPDX-License-Identifier: MIT
/* The command's own spans, which libperfmark counts into a ledger of ours. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stat.h"

/* Out of the way of the descriptors that programs and scripts choose. */
#define HIGH_FD 100

static struct pmc_ledger_file *file;
static size_t file_size;
static int fd = -1;

/* Inherited, and sealed so that the command cannot cut it short under our mapping. */
static int create_file(void)
{
	struct rlimit limit;
	int high;

	file_size = PMC_LEDGER_SIZE;
	if (!getrlimit(RLIMIT_FSIZE, &limit))
		file_size = pm_min(file_size, limit.rlim_cur);
	if (file_size < 2 * PMC_LEDGER_OFFSET)
		return -EFBIG;
	fd = memfd_create("perfmark-ledger", MFD_ALLOW_SEALING);
	if (fd < 0)
		return -errno;
	high = fcntl(fd, F_DUPFD, HIGH_FD);
	if (high >= 0) {
		close(fd);
		fd = high;
	}
	if (ftruncate(fd, (off_t)file_size) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return -errno;
	return 0;
}

/* Under a hard limit it fails, which leaves the variable. */
static void publish_as_limit(uint64_t inode)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_LOCKS, &limit) || fd >> PMC_ADDRESS_FD_BITS)
		return;
	limit.rlim_cur = (inode & PMC_ADDRESS_INODE_MASK) << PMC_ADDRESS_FD_BITS | fd;
	limit.rlim_cur = limit.rlim_cur << PMC_ADDRESS_PID_BITS | getpid();
	setrlimit(RLIMIT_LOCKS, &limit);
}

static int publish(const struct pmc_plan *plan)
{
	void *memory = mmap(NULL, file_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	char address[64];
	struct stat info;

	if (memory == MAP_FAILED)
		return -errno;
	file = memory;
	file->version = PMC_LEDGER_VERSION;
	file->plan = *plan;
	if (fstat(fd, &info))
		return -errno;
	publish_as_limit(info.st_ino);
	snprintf(address, sizeof(address), "%d:%d:%ju", getpid(), fd, (uintmax_t)info.st_ino);
	return setenv(PMC_LEDGER_VARIABLE, address, 1) ? -errno : 0;
}

static int prepare(struct stat_job *job)
{
	int err;

	if (job->nr_targets || job->no_spans)
		return 0;
	err = create_file() ?: publish(&job->plan);
	if (err)
		return cli_error("cannot make room for the spans' counts: %s; --no-spans does without",
				 strerror(-err));
	return 0;
}

static const struct pmc_ledger *ledger(void)
{
	return (const void *)((const char *)file + PMC_LEDGER_OFFSET);
}

void stat_spans_cost(unsigned int nr_events, uint64_t *costs)
{
	if (file)
		pmc_ledger_cost(ledger(), file_size - PMC_LEDGER_OFFSET, nr_events, costs);
}

static int collect(struct stat_job *job)
{
	if (!file)
		return 0;
	if (file->error) {
		cli_error("a process's spans were not counted: %s",
			  file->error == -EPROTONOSUPPORT ?
			  "its libperfmark is of another version" :
			  strerror(abs(file->error % 4096)));
		job->incomplete = true;
	}
	if (pmc_ledger_collect(ledger(), file_size - PMC_LEDGER_OFFSET, &job->totals))
		return cli_error("out of memory");
	return 0;
}

static void release(void)
{
	if (file)
		munmap(file, file_size);
	if (fd >= 0)
		close(fd);
	file = NULL;
	fd = -1;
}

const struct stat_source stat_spans = {
	.prepare = prepare,
	.collect = collect,
	.release = release,
};
