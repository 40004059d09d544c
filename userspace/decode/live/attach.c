// SPDX-License-Identifier: MIT
/* Opening the events and rings with which live.c watches. */
#include <linux/perfmark.h>
#include <perfmark/decode.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/proc.h"
#include "live.h"

#define LARGEST_RING (4 << 20)
#define ALL_RINGS (32 << 20)
/* Twice the largest sample. */
#define SMALLEST_RING (128 << 10)
/* A process that never stops making threads gets its later ones by inheritance. */
#define MAX_SCANS 8
/* The mend depends on the machine, which only the command examines. */
#define ASK_DOCTOR "; see 'perfmark doctor'"

static void close_rings(struct pm_live *live)
{
	for (int cpu = 0; cpu < live->nr_cpus; cpu++) {
		if (live->rings[cpu].page)
			munmap(live->rings[cpu].page, getpagesize() + live->ring_size);
		if (live->polls[cpu].fd >= 0)
			close(live->polls[cpu].fd);
		live->rings[cpu].page = NULL;
		live->polls[cpu].fd = -1;
	}
}

/* The ring belongs to an idle event of our own, so that it outlives any watched thread. */
static int open_ring(struct pm_live *live, int cpu)
{
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.watermark = 1,
		.wakeup_watermark = live->ring_size / 4,
	};
	int fd = pm_perf_open(&attr, 0, cpu, -1);
	void *page;

	if (fd < 0)
		return fd;
	live->polls[cpu].fd = fd;
	page = mmap(NULL, getpagesize() + live->ring_size, PROT_READ | PROT_WRITE,
		    MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return -ENOBUFS;
	live->rings[cpu].page = page;
	return 0;
}

/* As large as the limit on locked memory allows. */
static int open_rings(struct pm_live *live)
{
	int err = -ENOBUFS;

	live->ring_size = LARGEST_RING;
	while (live->ring_size > LARGEST_RING / 8 && live->ring_size * live->nr_cpus > ALL_RINGS)
		live->ring_size /= 2;
	for (; live->ring_size >= SMALLEST_RING; live->ring_size /= 2) {
		err = 0;
		for (int cpu = 0; !err && cpu < live->nr_cpus; cpu++)
			err = open_ring(live, cpu);
		if (err != -ENOBUFS)
			break;
		close_rings(live);
	}
	return err;
}

static int attach_on_cpu(struct pm_live *live, pid_t tid, int cpu)
{
	int fd;

	if (pm_reserve(&live->events, &live->events_capacity, live->nr_events + 1, sizeof(int)))
		return -ENOMEM;
	fd = pm_perf_open(&live->attr, tid, cpu, -1);
	if (fd == -EACCES && !live->attr.exclude_kernel) {
		live->attr.exclude_kernel = 1;
		fd = pm_perf_open(&live->attr, tid, cpu, -1);
	}
	/* A CPU that is offline. */
	if (fd == -ENODEV)
		return 0;
	if (fd < 0)
		return fd;
	live->events[live->nr_events++] = fd;
	if (live->is_covered)
		live->is_covered[cpu] = true;
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, live->polls[cpu].fd))
		return -errno;
	/* Not before: without a ring, marks would vanish uncounted. */
	return live->attr.enable_on_exec || !ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) ? 0 : -errno;
}

static int attach(struct pm_live *live, pid_t tid)
{
	int err = 0;

	for (int cpu = 0; !err && cpu < live->nr_cpus; cpu++)
		err = attach_on_cpu(live, tid, cpu);
	return err;
}

void pm_live_follow_cpus(struct pm_live *live)
{
	long nr_online = sysconf(_SC_NPROCESSORS_ONLN);

	for (int cpu = 0; nr_online != live->nr_online && cpu < live->nr_cpus; cpu++) {
		int fd = pm_perf_open(&live->attr, -1, cpu, -1);

		/* The event of a CPU that has gone offline does not come back with it. */
		if (fd < 0) {
			live->is_covered[cpu] &= fd != -ENODEV;
			continue;
		}
		close(fd);
		if (live->is_covered[cpu])
			continue;
		live->extent.flags = PM_EXTENT_GAPS_ARE_LOST | PM_EXTENT_MAY_LACK_MORE;
		if (attach_on_cpu(live, -1, cpu))
			live->extent.flags |= PM_EXTENT_NEW_CPU;
	}
	live->nr_online = nr_online;
}

static int attach_machine(struct pm_live *live)
{
	live->nr_online = sysconf(_SC_NPROCESSORS_ONLN);
	live->is_covered = calloc(live->nr_cpus, sizeof(bool));
	return live->is_covered ? attach(live, -1) : -ENOMEM;
}

/* Returns how many of the process's threads were not in @seen, or a negative errno. */
static int attach_new_threads(struct pm_live *live, pid_t pid, struct pm_table *seen)
{
	struct pm_tids threads;
	int count = 0, err = pm_proc_tids(&threads, pid);

	for (size_t i = 0; i < threads.nr && (!err || err == -ESRCH); i++) {
		if (pm_table_get(seen, threads.tids[i]))
			continue;
		count++;
		err = pm_table_put(seen, threads.tids[i], live) ?: attach(live, threads.tids[i]);
	}
	free(threads.tids);
	return err && err != -ESRCH ? err : count;
}

/*
 * A thread that is born meanwhile may or may not have inherited the events, so it
 * gets its own. The reader drops the marks that come twice.
 */
static int attach_process(struct pm_live *live, pid_t pid)
{
	struct pm_table seen = {};
	int result = 1;

	live->polls[live->nr_cpus].fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (live->polls[live->nr_cpus].fd < 0)
		return errno == EINVAL || errno == ENOENT ? -ESRCH : -errno;
	/* It has one thread, and /proc may be another PID namespace's. */
	if (live->attr.enable_on_exec)
		return attach(live, pid);
	for (int scan = 0; result > 0 && scan < MAX_SCANS; scan++)
		result = attach_new_threads(live, pid, &seen);
	pm_table_clear(&seen, NULL);
	if (result < 0)
		return result;
	return live->nr_events ? 0 : -ESRCH;
}

static int explain(struct pm_error *error, int err, pid_t pid)
{
	switch (err) {
	case -ENOENT:
		return pm_fail(error, -ENODEV, "the perfmark module is not loaded" ASK_DOCTOR);
	case -EPERM:
	case -EACCES:
		if (pid < 0)
			return pm_fail(error, -EACCES,
				       "watching the whole machine needs root or CAP_PERFMON");
		return pm_fail(error, -EACCES,
			       "not allowed to watch process %d: it must be your own, and perf open to you" ASK_DOCTOR,
			       pid);
	case -ESRCH:
		return pm_fail(error, err, "there is no process %d", pid);
	case -ENOBUFS:
		return pm_fail(error, err, "cannot lock memory for the rings" ASK_DOCTOR);
	case -EMFILE:
		return pm_fail(error, err,
			       "too many open files: each thread takes one for each CPU; raise ulimit -n");
	default:
		return err;
	}
}

static struct perf_event_attr mark_attr(pid_t pid, unsigned int flags)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERFMARK_PERF_TYPE,
		.config = PERFMARK_EVENT_MARK |
			  (flags & PERFMARK_WATCH_DIRECT ? 0 : PERFMARK_CONFIG_BUFFERED),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_RAW,
		.read_format = PM_FORMAT_LOST,
		.disabled = 1,
		.inherit = pid >= 0,
		.enable_on_exec = pid >= 0 && flags & PERFMARK_WATCH_ON_EXEC,
		.comm = 1,
		.task = 1,
		.sample_id_all = 1,
	};
}

static int set_up(struct pm_live *live, pid_t pid)
{
	int nr_cpus = (int)sysconf(_SC_NPROCESSORS_CONF);

	live->rings = calloc(nr_cpus, sizeof(*live->rings));
	live->polls = calloc(nr_cpus + 1, sizeof(*live->polls));
	if (!live->rings || !live->polls)
		return -ENOMEM;
	live->nr_cpus = nr_cpus;
	for (int i = 0; i <= nr_cpus; i++)
		live->polls[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	return pm_meta_add_event(&live->meta, &live->attr, sizeof(live->attr), NULL, 0,
				 live->error) ?:
	       open_rings(live) ?: (pid < 0 ? attach_machine(live) : attach_process(live, pid));
}

int pm_live_open(pid_t pid, unsigned int flags, struct pm_error *error, struct pm_live **result)
{
	struct pm_live *live = calloc(1, sizeof(*live));
	int err;

	if (!live)
		return -ENOMEM;
	live->error = error;
	live->flags = flags;
	live->attr = mark_attr(pid, flags);
	err = set_up(live, pid);
	if (err) {
		pm_live_close(live);
		return explain(error, err, pid);
	}
	*result = live;
	return 0;
}

int pm_live_open_feeds(int fd, const struct pm_handover *arena, pid_t command,
		       struct pm_error *error, struct pm_live **result)
{
	struct pm_live *live = calloc(1, sizeof(*live));
	int err = live ? 0 : -ENOMEM;

	if (!err && fd >= 0)
		err = pm_stream_open(&live->stream, fd, error);
	if (!err && arena->memory)
		err = pm_collector_open(arena, command, &live->collector);
	if (err) {
		pm_live_close(live);
		return err;
	}
	if (live->collector) {
		live->collector->follows_threads = fd < 0;
		pm_collector_tie_to_thread(live->collector);
	}
	*result = live;
	return 0;
}

void pm_live_close(struct pm_live *live)
{
	if (!live)
		return;
	for (size_t i = 0; i < live->nr_events; i++)
		close(live->events[i]);
	close_rings(live);
	if (live->nr_cpus && live->polls[live->nr_cpus].fd >= 0)
		close(live->polls[live->nr_cpus].fd);
	pm_collector_close(live->collector);
	pm_stream_close(&live->stream);
	free(live->composed.at);
	pm_meta_clear(&live->meta);
	free(live->is_covered);
	free(live->events);
	free(live->rings);
	free(live->polls);
	free(live);
}
