// SPDX-License-Identifier: MIT
/*
 * planted CAUSE[+CAUSE] [REQUESTS [MS]]
 *
 * Serves requests, of which every 40th meets the causes, each for about MS. Those have the
 * argument method=PUT. For each cause it prints its name and the nanoseconds that it took in
 * such a request, on average; for computing only those on a CPU. The causes are:
 *
 *	compute	  rebuild_index() runs, in several functions
 *	lock	  thread "journal" holds a lock and runs compact_journal()
 *	chain	  process "cache" is asked through a pipe, and asks "store" through a loopback
 *		  socket, which runs scan_table()
 *	timer	  back_off() sleeps
 *	fsync	  commit() syncs a file in the current directory
 *	hog	  another thread takes the CPU
 *	none
 *
 * With the cause "bystander", another thread computes all the while.
 */
/* build-flags: -O1 -fno-optimize-sibling-calls */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <perfmark.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000L
#define APART __attribute__((noinline))
#define MUST(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

static long length_ns, rounds_per_ms;
static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_wanted, has_begun, hog_is_wanted, hog_is_done;
static int to_cache[2], from_cache[2], file;

static long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static inline __attribute__((always_inline)) void churn(long ns)
{
	for (long rounds = rounds_per_ms * ns / MS; rounds; rounds--)
		__asm__ volatile("");
}

/* A function that calls none has no frame, and would hide its caller. */
#define WORKER(name) \
	static APART void name(long ns) \
	{ \
		churn(ns); \
		__asm__ volatile("" : : "r"(__builtin_frame_address(0))); \
	}

WORKER(parse)
WORKER(sort_keys)
WORKER(hash_keys)
WORKER(link_nodes)
WORKER(compact_journal)
WORKER(scan_table)
WORKER(count_sheep)

static APART void rebuild_index(void)
{
	sort_keys(length_ns / 2);
	hash_keys(length_ns / 4);
	link_nodes(length_ns / 4);
}

static APART void flush_journal(void)
{
	pthread_mutex_lock(&journal_lock);
	sem_post(&has_begun);
	compact_journal(length_ns);
	pthread_mutex_unlock(&journal_lock);
}

static void *keep_journal(void *unused)
{
	while (!sem_wait(&is_wanted))
		flush_journal();
	return unused;
}

static APART void append_to_journal(void)
{
	pthread_mutex_lock(&journal_lock);
	pthread_mutex_unlock(&journal_lock);
}

static void fill_journal(void)
{
	sem_post(&is_wanted);
	sem_wait(&has_begun);
}

static APART void ask_store(int fd)
{
	char byte = 0;

	MUST(write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1);
}

static void run_server(const char *name, int in, int out, int store)
{
	char byte;

	MUST(!prctl(PR_SET_NAME, name));
	close(to_cache[1]);
	while (read(in, &byte, 1) == 1) {
		if (store < 0)
			scan_table(length_ns);
		else
			ask_store(store);
		MUST(write(out, &byte, 1) == 1);
	}
	_exit(0);
}

static void start_servers(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, {} };
	int server = socket(AF_INET, SOCK_STREAM, 0), fd;
	socklen_t size = sizeof(address);

	MUST(!pipe(to_cache) && !pipe(from_cache) && !bind(server, (void *)&address, size) &&
	     !listen(server, 1) && !getsockname(server, (void *)&address, &size));
	if (!fork()) {
		fd = accept(server, NULL, NULL);
		run_server("store", fd, fd, -1);
	}
	if (!fork()) {
		fd = socket(AF_INET, SOCK_STREAM, 0);
		MUST(!connect(fd, (void *)&address, size));
		run_server("cache", to_cache[0], from_cache[1], fd);
	}
}

static APART void ask_cache(void)
{
	char byte = 0;

	MUST(write(to_cache[1], &byte, 1) == 1 && read(from_cache[0], &byte, 1) == 1);
}

static APART void back_off(void)
{
	usleep(length_ns / 1000);
}

static void dirty_file(void)
{
	static char bytes[1 << 20];

	file = file ?: open("planted.file", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	for (long i = 0; i < length_ns / (5 * MS); i++)
		MUST(pwrite(file, bytes, sizeof(bytes), i * sizeof(bytes)) > 0);
}

static APART void commit(void)
{
	MUST(!fsync(file));
}

static void *hog(void *unused)
{
	while (!sem_wait(&hog_is_wanted)) {
		count_sheep(length_ns);
		sem_post(&hog_is_done);
	}
	return unused;
}

/* Both threads have one CPU, and this one never sleeps. */
static void make_way(void)
{
	sem_post(&hog_is_wanted);
	while (sem_trywait(&hog_is_done))
		sched_yield();
}

static void *stand_by(void *unused)
{
	while (length_ns)
		count_sheep(MS);
	return unused;
}

static void start(void *(*function)(void *), const char *name)
{
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, function, NULL) && !pthread_setname_np(thread, name));
}

static struct cause {
	const char *name;
	void (*prepare)(void), (*meet)(void);
	clockid_t clock;
	long total_ns;
	int is_on;
} causes[] = {
	{ "compute", NULL, rebuild_index, .clock = CLOCK_THREAD_CPUTIME_ID },
	{ "lock", fill_journal, append_to_journal, .clock = CLOCK_MONOTONIC },
	{ "chain", NULL, ask_cache, .clock = CLOCK_MONOTONIC },
	{ "timer", NULL, back_off, .clock = CLOCK_MONOTONIC },
	{ "fsync", dirty_file, commit, .clock = CLOCK_MONOTONIC },
	{ "hog", NULL, make_way, .clock = CLOCK_MONOTONIC },
	{}
};

static APART void handle_request(long number, int is_slow)
{
	perfmark_begin("request");
	perfmark_arg_str("method", is_slow ? "PUT" : "GET");
	perfmark_arg_int("shard", number % 7);
	parse(MS / 2);
	perfmark_begin("execute");
	for (struct cause *cause = causes; is_slow && cause->name; cause++) {
		if (!cause->is_on)
			continue;
		cause->total_ns -= now_ns(cause->clock);
		cause->meet();
		cause->total_ns += now_ns(cause->clock);
	}
	perfmark_end();
	perfmark_end();
}

static void set_up(const char *names)
{
	cpu_set_t one = {};
	long ns;

	/* The first rounds are slower in an emulator. */
	for (rounds_per_ms = 1000; ns = now_ns(CLOCK_THREAD_CPUTIME_ID), parse(MS),
	     (ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - ns) < 10 * MS;)
		rounds_per_ms *= 2;
	rounds_per_ms = rounds_per_ms * MS / ns;
	for (struct cause *cause = causes; cause->name; cause++)
		cause->is_on = !!strstr(names, cause->name);
	if (strstr(names, "chain"))
		start_servers();
	if (strstr(names, "bystander"))
		start(stand_by, "bystander");
	if (strstr(names, "hog")) {
		CPU_SET(sched_getcpu(), &one);
		MUST(!sched_setaffinity(0, sizeof(one), &one));
		start(hog, "hog");
	}
	start(keep_journal, "journal");
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 200;

	if (argc < 2 || count < 40)
		errx(2, "usage: planted CAUSE[+CAUSE] [REQUESTS [MS]]");
	length_ns = (argc > 3 ? strtol(argv[3], NULL, 10) : 50) * MS;
	set_up(argv[1]);
	for (long number = 1; number <= count; number++) {
		for (struct cause *cause = causes; number % 40 == 0 && cause->name; cause++)
			if (cause->is_on && cause->prepare)
				cause->prepare();
		handle_request(number, number % 40 == 0);
	}
	for (struct cause *cause = causes; cause->name; cause++)
		if (cause->is_on)
			printf("%s %ld\n", cause->name, cause->total_ns / (count / 40));
	return 0;
}
