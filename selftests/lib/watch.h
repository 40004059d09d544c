/* SPDX-License-Identifier: MIT */
/*
 * A listener made of bare system calls, for tests of the module itself, and what
 * else those tests have in common.
 */
#ifndef SELFTESTS_WATCH_H
#define SELFTESTS_WATCH_H

#include <errno.h>
#include <linux/perf_event.h>
#include <linux/perfmark.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "decode/marks/batch.h"

#define BUFFERED	(PERFMARK_EVENT_MARK | PERFMARK_CONFIG_BUFFERED)
#define GATE(id)	(PERFMARK_EVENT_GATE | (uint64_t)(id) << PERFMARK_CONFIG_ID_SHIFT)
#define MS		1000000ULL
#define NOBODY		65534
#define EVERYONE	(-1)
#define WATCH_MAX_CPUS	256

/* For helpers and children, which have no harness to report to. */
#define MUST(condition) ((condition) ? (void)0 : must_fail(#condition, __FILE__, __LINE__))
void must_fail(const char *condition, const char *file, int line) __attribute__((noreturn));

/* A mark, with the sample that brought it. */
struct seen {
	struct pm_batch batch;
	uint64_t raw_ns, seq;
	uint32_t type, size;
	char *data;
	uint64_t ip, time, period;
	uint32_t pid, tid;
	bool in_kernel;
	/* The bytes after the batch's last entry are all zero. */
	bool clean_padding;
};

struct watch {
	/* To be set before watch_open(). A @pid of 0 is the calling thread. */
	uint64_t config, config1;
	pid_t pid;
	bool inherit, kernel;
	/* @pid is the descriptor of a cgroup. */
	bool cgroup;
	unsigned int pages;
	/* If not 0, the config of a leader that the event goes behind. */
	uint64_t leader;
	/* May change the attributes. */
	void (*tune)(struct perf_event_attr *attr);

	struct watch_ring {
		int fd, leader_fd;
		struct perf_event_mmap_page *page;
	} rings[WATCH_MAX_CPUS];
	unsigned int nr_rings;
	struct seen *marks;
	size_t nr_marks, nr_samples, nr_throttles;
};

/* Returns 0 or a negative errno. */
int watch_open(struct watch *watch);
/* Adds what the rings hold to ->marks, and returns their number. */
size_t watch_read(struct watch *watch);
/* The same, but ->marks is then in time order. */
size_t watch_collect(struct watch *watch);
/* Collects until there are @nr marks, for up to 20 seconds. */
size_t watch_await(struct watch *watch, size_t nr);
/* Sends @request to each event or its leader. Disabling drains a buffer. */
void watch_ioctl(struct watch *watch, unsigned long request);
uint64_t watch_count(struct watch *watch);
uint64_t watch_lost(struct watch *watch);
void watch_close(struct watch *watch);

/* perf_event_open() with a negative errno. */
int event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group);
struct perf_event_attr event_attr(uint64_t config);

int device_open(void);
/* ioctl() with a negative errno. */
int device_ioctl(int fd, unsigned long request, void *argument);
/* Maps the calling thread's buffer, without the library. */
struct perfmark_buffer *buffer_map(int fd);
int device_mark(int fd, uint32_t type, const void *data, uint32_t size);

uint64_t now_ns(clockid_t clock);
void spin_ns(uint64_t ns);
void pin_to_cpu(int cpu);
void become(uid_t uid);
/* Returns the descriptor of an empty cgroup, which cgroup_enter() moves the caller into. */
int cgroup_make(void);
void cgroup_enter(void);
/* Any system call but write(), read() and exit_group() is fatal from here on. */
void forbid_system_calls(void);
/* Returns once the thread is asleep. */
void await_sleep(pid_t tid);

/* A child that runs @function, and exits with 0, once it is released. */
struct child {
	pid_t pid;
	int release_fd;
};

struct child child_hold(void (*function)(void));
void child_release(struct child *child);
/* Releases it if need be, and returns its wait status. */
int child_finish(struct child *child);

static inline int child_run(void (*function)(void))
{
	struct child child = child_hold(function);

	return child_finish(&child);
}

#endif
