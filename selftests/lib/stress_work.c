// SPDX-License-Identifier: MIT
/* The stress run's marking processes: threads that come and go, fork, exec and die. */

#include <fcntl.h>
#include <perfmark.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

#define NR_THREADS	3
#define SPARE_WRITERS	64

struct stress *stress;

static __thread uint32_t handler_writer;
static pid_t tids[NR_THREADS];

void stress_fail_allocations(void)
{
	int fd = open("/proc/self/make-it-fail", O_WRONLY | O_CLOEXEC);

	/* Only the debug kernel can. */
	if (fd < 0 && errno == ENOENT)
		return;
	MUST(fd >= 0 && write(fd, "1", 1) == 1);
	close(fd);
}

static uint32_t new_writer(void)
{
	uint32_t writer = STRESS_COUNT(nr_writers);

	MUST(writer < STRESS_MAX_WRITERS);
	return writer;
}

/* With @target 0 it marks, and else it sends. */
static void write_mark(uint32_t index, size_t size, bool gated, pid_t target)
{
	volatile struct stress_writer *writer = &stress->writers[index];
	const struct stress_mark mark = { index, writer->begun, gated };
	char payload[size];
	size_t i;
	int err;

	memcpy(payload, &mark, sizeof(mark));
	for (i = sizeof(mark); i < size; i++)
		payload[i] = stress_fill(&mark, i);

	writer->begun++;
	err = target ? perfmark_send(target, size, STRESS_TYPE, payload, size) :
	      mark.number % 128 ? perfmark_write(STRESS_TYPE, payload, size) :
	      perfmark_write_weighted(size, STRESS_TYPE, payload, size);
	if (err == -ENOMEM)
		STRESS_COUNT(nr_failed_calls);
	if (err == -ENOMEM && target) {
		writer->begun--;
		return;
	}
	/* A full queue counts as a loss, and so does a thread's own mark that finds no memory. */
	MUST(!err || err == -ENOMEM || (target && (err == -ESRCH || err == -ENOBUFS)));
	writer->doubtful += err == -ESRCH;
	writer->gated += gated;
	writer->accepted++;
	STRESS_COUNT(total);
}

static size_t pick_size(unsigned int *seed)
{
	unsigned int most = below(seed, 500) ? 60 : below(seed, 8) ? 5000 :
			    PERFMARK_MAX_PAYLOAD - sizeof(struct stress_mark) + 1;

	return sizeof(struct stress_mark) + below(seed, most);
}

static void mark_some(uint32_t writer, unsigned int *seed, bool gated)
{
	unsigned int nr = below(seed, gated ? 50 : 600);

	while (nr--)
		write_mark(writer, pick_size(seed), gated, 0);
}

static void block_alarm(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGALRM);
	pthread_sigmask(how, &set, NULL);
}

static void on_alarm(int signal __attribute__((unused)))
{
	write_mark(handler_writer, 40, false, 0);
}

static void mark_behind_gate(uint32_t writer, unsigned int *seed)
{
	block_alarm(SIG_BLOCK);
	if (!perfmark_gate_open(STRESS_GATE, PERFMARK_THREAD)) {
		mark_some(writer, seed, true);
		MUST(!perfmark_gate_close(STRESS_GATE, PERFMARK_THREAD));
	}
	block_alarm(SIG_UNBLOCK);
}

static void fork_and_mark(unsigned int *seed)
{
	unsigned int own_seed = below(seed, INT32_MAX);
	pid_t child = below(seed, 2) ? fork() : _Fork();

	if (child)
		return;
	mark_some(new_writer(), &own_seed, false);
	if (below(&own_seed, 2))
		raise(SIGKILL);
	_exit(0);
}

static void move(unsigned int *seed)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(below(seed, sysconf(_SC_NPROCESSORS_CONF)), &set);
	/* It may be offline. */
	sched_setaffinity(0, sizeof(set), &set);
}

static bool has_room(void)
{
	return stress->nr_writers < STRESS_MAX_WRITERS - SPARE_WRITERS;
}

static void step(uint32_t writer, uint32_t sender, unsigned int *seed)
{
	unsigned int choice = below(seed, 32);
	pid_t target = tids[below(seed, NR_THREADS)];

	mark_some(writer, seed, false);
	if (choice < 4) {
		mark_behind_gate(writer, seed);
	} else if (choice < 7 && !perfmark_gate_open(0, PERFMARK_PROCESS)) {
		mark_some(writer, seed, false);
		MUST(!perfmark_gate_close(0, PERFMARK_PROCESS));
	} else if (choice < 12 && target) {
		write_mark(sender, pick_size(seed), false, target);
	} else if (choice < 15) {
		usleep(below(seed, 2000));
	} else if (choice < 17) {
		move(seed);
	} else if (choice < 18 && has_room()) {
		fork_and_mark(seed);
	}
}

struct slot {
	pthread_t thread;
	bool running;
	unsigned int seed, index;
};

static void *work(void *argument)
{
	struct slot *slot = argument;
	uint32_t writer = new_writer(), sender = new_writer();

	handler_writer = new_writer();
	tids[slot->index] = gettid();
	block_alarm(SIG_UNBLOCK);
	while (!stress_stopped() && (!has_room() || below(&slot->seed, 6)))
		step(writer, sender, &slot->seed);
	block_alarm(SIG_BLOCK);
	return NULL;
}

/* Its other threads die wherever they are. */
static void start_over(unsigned int seed)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", seed);
	setitimer(ITIMER_REAL, &(struct itimerval) {}, NULL);
	execl("/proc/self/exe", "round", "work", text, NULL);
	_exit(0);
}

void stress_work(unsigned int seed)
{
	struct itimerval alarms = { .it_interval.tv_usec = 50000, .it_value.tv_usec = 50000 };
	struct sigaction on_alarms = { .sa_handler = on_alarm, .sa_flags = SA_RESTART };
	struct slot slots[NR_THREADS] = {};
	unsigned int i;

	/* After exec() the device may have fallen to a failed allocation. */
	while (perfmark_connect())
		;
	block_alarm(SIG_BLOCK);
	sigaction(SIGALRM, &on_alarms, NULL);
	signal(SIGCHLD, SIG_IGN);
	setitimer(ITIMER_REAL, &alarms, NULL);

	for (i = 0; !stress_stopped(); i = (i + 1) % NR_THREADS) {
		if (slots[i].running)
			pthread_join(slots[i].thread, NULL);
		/* In half the rounds no call is cut short, and the sums are exact. */
		if (stress->seed % 2 && slots[i].running && has_room() && !below(&seed, 4))
			start_over(seed);
		slots[i].seed = below(&seed, INT32_MAX);
		slots[i].index = i;
		slots[i].running = !pthread_create(&slots[i].thread, NULL, work, &slots[i]);
	}
	if (stress->seed % 2)
		raise(SIGKILL);
	for (i = 0; i < NR_THREADS; i++)
		if (slots[i].running)
			pthread_join(slots[i].thread, NULL);
	_exit(0);
}
