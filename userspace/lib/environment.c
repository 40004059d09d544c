// SPDX-License-Identifier: MIT
/*
 * Switches counted spans on before main(), for "perfmark stat" or for
 * PERFMARK_EVENTS. The latter asks for a report, so here the library does print.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "counters/totals.h"
#include "counted_spans.h"
#include "device.h"
#include "output.h"

bool pmc_counting;

static struct pmc_plan plan;

/* What the ledger lies in. */
static struct iovec mapping;

static struct {
	/* NULL unless a report is due. */
	struct pmc_ledger *ledger;
	/* The process that read the environment. */
	pid_t pid;
} report;

struct observer {
	long pid;
	int fd;
	uint64_t inode;
};

static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value && !pm_is_switched_off() ? value : NULL;
}

static void say(const char *subject, const char *text)
{
	dprintf(STDERR_FILENO, "perfmark: %s: %s\n", subject, text);
}

static bool has_inode(const struct stat *file, uint64_t inode)
{
	return !((file->st_ino ^ inode) & PMC_ADDRESS_INODE_MASK);
}

static bool is_ledger_file(int fd, uint64_t inode, struct stat *file)
{
	int seals = fcntl(fd, F_GET_SEALS);

	return seals > 0 && seals & F_SEAL_SHRINK && !fstat(fd, file) && has_inode(file, inode) &&
	       file->st_size > PMC_LEDGER_OFFSET;
}

static int map_ledger_file(int fd, size_t size)
{
	const struct pmc_ledger_file *file;

	file = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (file == MAP_FAILED)
		return -errno;
	/* Pages that are brought in ahead are not among the program's page faults. */
	madvise((void *)file, PMC_LEDGER_OFFSET + 1, MADV_POPULATE_WRITE);
	if (file->version != PMC_LEDGER_VERSION || file->plan.events.nr > PERFMARK_MAX_EVENTS) {
		munmap((void *)file, size);
		return -EPROTONOSUPPORT;
	}
	/* Else a core dump would fill in the whole file. */
	madvise((void *)file, size, MADV_DONTDUMP);
	mapping = (struct iovec) { (void *)file, size };
	return pmc_spans_start(&file->plan, (struct pmc_ledger *)((char *)file + PMC_LEDGER_OFFSET),
			       size - PMC_LEDGER_OFFSET);
}

static bool join_through(int fd, uint64_t inode)
{
	struct stat file;
	int32_t err;

	if (!is_ledger_file(fd, inode, &file))
		return false;
	err = map_ledger_file(fd, file.st_size);
	pmc_counting = !err;
	return !err || pwrite(fd, &err, sizeof(err), offsetof(struct pmc_ledger_file, error)) > 0;
}

/* By the inherited descriptor or, if a parent has closed that, by the observer's own. */
static void join_observer(long pid, int fd, uint64_t inode)
{
	struct stat file;
	char path[64];

	if (join_through(fd, inode))
		return;
	snprintf(path, sizeof(path), "/proc/%ld/fd/%d", pid, fd);
	if (stat(path, &file) || !has_inode(&file, inode) || !S_ISREG(file.st_mode))
		return;
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return;
	join_through(fd, inode);
	close(fd);
}

/* Not by getrlimit(): a sandbox that loads a plug-in need allow only what loading takes. */
static uint64_t limit_on_locks(void)
{
	static const char label[] = "Max file locks";
	int fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/limits", O_RDONLY | O_CLOEXEC);
	char text[2048] = "";
	const char *line;

	if (fd < 0)
		return 0;
	syscall(SYS_read, fd, text, sizeof(text) - 1);
	syscall(SYS_close, fd);
	line = strstr(text, label);
	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

static bool find_observer(struct observer *observer)
{
	const char *address = variable(PMC_LEDGER_VARIABLE);
	uint64_t limit;
	char *end;

	if (address) {
		observer->pid = strtol(address, &end, 10);
		observer->fd = (int)strtol(end + !!*end, &end, 10);
		observer->inode = strtoull(end + !!*end, NULL, 10);
		return true;
	}
	limit = pm_is_switched_off() || getauxval(AT_SECURE) ? 0 : limit_on_locks();
	observer->pid = (long)(limit % (1 << PMC_ADDRESS_PID_BITS));
	observer->fd = (int)((limit >> PMC_ADDRESS_PID_BITS) % (1 << PMC_ADDRESS_FD_BITS));
	observer->inode = limit >> PMC_ADDRESS_PID_BITS >> PMC_ADDRESS_FD_BITS;
	return observer->inode;
}

static int read_number(const char *name, uint64_t *value, struct pm_error *error)
{
	if (variable(name) && !pmc_parse_number(variable(name), 10, value))
		return pm_fail(error, -EINVAL, "%s is not a whole number", name);
	return 0;
}

static int count_alone(const char *list, struct pm_error *error)
{
	const char *path = variable("PERFMARK_OUTPUT");
	void *ledger;
	int err;

	plan.count = UINT64_MAX;
	err = pmc_events_parse(&plan.events, list, error) ?:
	      read_number("PERFMARK_SKIP", &plan.skip, error) ?:
	      read_number("PERFMARK_COUNT", &plan.count, error);
	if (err)
		return err;
	err = path ? pmc_output_choose(path, error) : 0;
	if (err)
		return err;
	pmc_events_try(&plan.events);
	ledger = mmap(NULL, PMC_LEDGER_SIZE, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (ledger == MAP_FAILED || madvise(ledger, PMC_LEDGER_SIZE, MADV_WIPEONFORK) ||
	    pmc_spans_start(&plan, ledger, PMC_LEDGER_SIZE))
		return pm_fail(error, -ENOMEM, "out of memory");
	/* Merging its pages would unmap them for a moment, and so cause faults. */
	madvise(ledger, PMC_LEDGER_SIZE, MADV_NOHUGEPAGE);
	mapping = (struct iovec) { ledger, PMC_LEDGER_SIZE };
	report.ledger = ledger;
	report.pid = getpid();
	pmc_counting = true;
	return 0;
}

/* Ahead of the device's constructor, and of the program's own, which may have spans. */
static __attribute__((constructor(101))) void read_environment(void)
{
	const char *list = variable("PERFMARK_EVENTS");
	int saved_errno = errno;
	struct observer observer;
	bool is_observed = find_observer(&observer);
	struct pm_error error;

	errno = saved_errno;
	if (!is_observed && !list)
		return;
	/* A plug-in may be loaded into a sandbox, of which only the device can tell. */
	perfmark_device_always_enter();
	perfmark_device_start();
	if (perfmark_forbids(UINT32_MAX))
		return;
	if (is_observed)
		join_observer(observer.pid, observer.fd, observer.inode);
	if (list && !pmc_counting && count_alone(list, &error))
		say("PERFMARK_EVENTS: nothing is counted", error.text);
	errno = saved_errno;
}

static void say_what_is_missing(const struct pmc_totals *totals)
{
	struct pm_error words;

	for (unsigned int i = 0; i < plan.events.nr; i++)
		if (plan.events.event[i].error)
			dprintf(STDERR_FILENO, "perfmark: %s is not available: %s\n",
				plan.events.event[i].name, plan.events.event[i].reason);
	for (int why = 0; why < PMC_NR_LOSSES; why++)
		if (pmc_totals_loss(totals, why, &words))
			say("PERFMARK_EVENTS", words.text);
}

static void write_report(void)
{
	struct pmc_totals totals = { .events = &plan.events, .per_thread = true };
	struct pm_error error;

	/* A child of fork() that has run no span has nothing to say. */
	if (getpid() != report.pid && !report.ledger->used && !report.ledger->error)
		return;
	if (pmc_ledger_collect(report.ledger, PMC_LEDGER_SIZE, &totals))
		say("PERFMARK_EVENTS", "out of memory; some spans are left out");
	pmc_totals_end_run(&totals);
	if (!totals.nr_rows)
		say("PERFMARK_EVENTS", "no span was counted");
	else if (pmc_output_write(&totals, &error))
		say("PERFMARK_OUTPUT", error.text);
	say_what_is_missing(&totals);
	pmc_totals_free(&totals);
}

static __attribute__((destructor(101))) void finish(void)
{
	if (report.ledger && !perfmark_forbids(~PERFMARK_CALL_PERF))
		write_report();
	if (pmc_counting && perfmark_is_in_plugin() && pmc_spans_stop()) {
		pmc_counting = false;
		munmap(mapping.iov_base, mapping.iov_len);
	}
}
