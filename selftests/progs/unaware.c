// SPDX-License-Identifier: MIT
/*
 * A program that knows nothing of perfmark, for triggers. Usage: unaware MODE [ARG...]
 *
 * build-flags: -Wl,-z,now
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "../lib/pages.h"

#define FUNCTION static __attribute__((noinline, used))
#define NR_THREADS 4

static char **args;
static pthread_barrier_t barrier;
static jmp_buf escape;
static _Atomic unsigned long nr_ticks;

static void check(bool good)
{
	if (!good) {
		perror("unaware");
		exit(99);
	}
}

static long number(int index)
{
	return strtol(args[index], NULL, 10);
}

static void touch(size_t nr)
{
	touch_pages(fresh_pages(nr), nr);
}

FUNCTION void copy_rows(size_t nr)
{
	touch(nr);
}

FUNCTION void finish_rows(void)
{
	touch(1000);
}

static void run_pages(void)
{
	for (int i = 0; args[i]; i++) {
		touch(7);
		copy_rows(number(i));
	}
	touch(11);
	finish_rows();
}

FUNCTION void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	touch(5);
}

static void run_recursion(void)
{
	descend(10);
	touch(3);
}

FUNCTION void may_jump(bool jumps)
{
	touch(10);
	if (jumps)
		longjmp(escape, 1);
}

static void run_jumps(void)
{
	static int round;

	setjmp(escape);
	while (round < 5) {
		touch(100);
		may_jump(round++ % 2);
	}
}

static void *work_unsignalled(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	settle_memory();
	copy_rows(25);
	getppid();
	return unused;
}

static void run_threads(void)
{
	pthread_t threads[NR_THREADS];

	for (int i = 0; i < NR_THREADS; i++)
		check(!pthread_create(&threads[i], NULL, work_unsignalled, NULL));
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void *serve_pool(void *unused)
{
	settle_memory();
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	touch(40);
	pthread_barrier_wait(&barrier);
	for (;;)
		pause();
	return unused;
}

FUNCTION void dispatch(void)
{
	pthread_barrier_wait(&barrier);
	touch(2);
	pthread_barrier_wait(&barrier);
}

static void run_pool(void)
{
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, 2);
	check(!pthread_create(&thread, NULL, serve_pool, NULL));
	pthread_barrier_wait(&barrier);
	dispatch();
}

FUNCTION void tick(void)
{
	asm volatile("" ::: "memory");
}

static void *tick_for_ever(void *unused)
{
	for (;;) {
		tick();
		nr_ticks++;
	}
	return unused;
}

/* One thread is always in a tight loop, and each line of input brings more. */
static void run_server(void)
{
	pthread_t thread;
	char line[16];

	check(!pthread_create(&thread, NULL, tick_for_ever, NULL));
	for (puts("ready"); !fflush(stdout) && fgets(line, sizeof(line), stdin); puts("done")) {
		for (unsigned long enough = nr_ticks + 2; nr_ticks < enough;)
			sched_yield();
		check(getppid() > 0);
		run_threads();
	}
}

static void run_getppid(void)
{
	for (long left = number(0); left; left--)
		getppid();
}

static void run_tick(void)
{
	for (long left = number(0); left; left--)
		tick();
}

static void run_fsync(void)
{
	for (long left = number(0); left; left--)
		fsync(-1);
}

/* Opens each file, touches 10 pages and closes it; or says why not. */
static void run_files(void)
{
	for (int i = 0; args[i]; i++) {
		int fd;

		errno = EDOM;
		fd = open(args[i], O_WRONLY);
		if (fd >= 0) {
			touch(10);
			check(write(fd, "hello\n", 6) == 6 && !close(fd));
		}
		puts(strerrorname_np(errno));
	}
}

static struct sockaddr_in loopback(long port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
}

/* Prints two ports, and listens on them until its input ends. */
static void run_listen(void)
{
	for (int i = 0; i < 2; i++) {
		struct sockaddr_in address = loopback(0);
		socklen_t size = sizeof(address);
		int fd = socket(AF_INET, SOCK_STREAM, 0);

		check(!bind(fd, (void *)&address, size) && !listen(fd, 64) &&
		      !getsockname(fd, (void *)&address, &size));
		printf("%d%c", ntohs(address.sin_port), i ? '\n' : ' ');
	}
	fflush(stdout);
	getchar();
}

static int dial(long port, const char *how)
{
	struct sockaddr_in6 mapped = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	struct sockaddr_in plain = loopback(port);
	bool is_mapped = !strcmp(how, "mapped"), blocks = strcmp(how, "nonblocking");
	int fd = socket(is_mapped ? AF_INET6 : AF_INET, SOCK_STREAM | (blocks ? 0 : SOCK_NONBLOCK),
			0);

	inet_pton(AF_INET6, "::ffff:127.0.0.1", &mapped.sin6_addr);
	while (is_mapped ? connect(fd, (void *)&mapped, sizeof(mapped)) :
			   connect(fd, (void *)&plain, sizeof(plain)))
		check(errno == EINPROGRESS || errno == EALREADY);
	return fd;
}

/* HOW PORT PORT: the first connection lasts for 30 pages, and the second for 60. */
static void run_client(void)
{
	int first = dial(number(1), args[0]), second;

	touch(10);
	second = dial(number(2), args[0]);
	if (!strcmp(args[0], "duplicated")) {
		int copy = dup(first);

		close(first);
		first = copy;
	}
	touch(20);
	check(write(first, "x", 1) == 1);
	close(first);
	touch(40);
	close(second);
	touch(80);
}

static int fault_in(struct dl_phdr_info *file, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	for (int i = 0; i < file->dlpi_phnum; i++) {
		uintptr_t start = file->dlpi_addr + file->dlpi_phdr[i].p_vaddr;
		uintptr_t offset = start % TOUCH_STRIDE;

		if (file->dlpi_phdr[i].p_type == PT_LOAD)
			madvise((void *)(start - offset), file->dlpi_phdr[i].p_filesz + offset,
				MADV_POPULATE_READ);
	}
	return 0;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "pages", run_pages }, { "recursion", run_recursion }, { "jumps", run_jumps },
		{ "threads", run_threads }, { "pool", run_pool }, { "server", run_server },
		{ "getppid", run_getppid }, { "tick", run_tick }, { "fsync", run_fsync },
		{ "files", run_files }, { "listen", run_listen },
		{ "client", run_client },
	};

	args = argv + 2;
	dl_iterate_phdr(fault_in, NULL);
	settle_memory();
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(modes[0]); i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
