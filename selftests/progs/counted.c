// SPDX-License-Identifier: MIT
/*
 * Usage: counted SCENE [NUMBER]
 *
 * Spans whose page faults are known exactly.
 */
#include <errno.h>
#include <fcntl.h>
#include <perfmark.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "../lib/pages.h"

#define CHECK(condition) ((condition) ? (void)0 : abort())

static int number;
static char **arguments;
static pthread_barrier_t barrier;

static void touch(size_t nr)
{
	touch_pages(fresh_pages(nr), nr);
}

static void span(const char *name, size_t nr)
{
	perfmark_begin(name);
	touch(nr);
	perfmark_end();
}

static void region(void)
{
	touch(2000);
	span("region", 300);
	touch(2000);
}

static void nested(void)
{
	perfmark_begin("outer");
	touch(10);
	for (int i = 1; i <= 3; i++)
		span("inner", 100 * i);
	span("empty", 0);
	touch(20);
	perfmark_end();
}

/* So many names that their rows take many pages. */
static void names(void)
{
	char name[200] = "";

	memset(name, 'n', sizeof(name) - 1);
	perfmark_begin("outer");
	for (int i = 0; i < 1000; i++) {
		name[0] = (char)('a' + i % 25);
		name[1] = (char)('A' + i / 25);
		span(name, 0);
	}
	perfmark_end();
}

static void recursion(void)
{
	for (int i = 0; i < number; i++) {
		perfmark_begin("level");
		touch(1);
	}
	for (int i = 0; i < number; i++)
		perfmark_end();
	span("after", 7);
}

static void named(void)
{
	span(arguments[0], 1);
}

/* Thread N touches 100 N pages. With a number, only that thread has a span. */
static void *take_turns(void *argument)
{
	int index = (int)(intptr_t)argument;
	bool measured = !number || index == number;

	settle_memory();
	touch(200);
	pthread_barrier_wait(&barrier);
	if (measured)
		perfmark_begin("turns");
	for (int i = 0; i < 100; i++) {
		touch(index);
		sched_yield();
	}
	if (measured)
		perfmark_end();
	return NULL;
}

static void run_threads(int nr, void *(*function)(void *))
{
	static pthread_t ids[1000];
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	pthread_barrier_init(&barrier, NULL, nr);
	for (int i = 0; i < nr; i++)
		CHECK(!pthread_create(&ids[i], &attr, function, (void *)(intptr_t)(i + 1)));
	for (int i = 0; i < nr; i++)
		pthread_join(ids[i], NULL);
}

static void threads(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	CHECK(!sched_setaffinity(0, sizeof(cpus), &cpus) && !sched_yield());
	run_threads(8, take_turns);
}

/* While all have their counters, the program must still be able to open a file. */
static void *join_crowd(void *unused)
{
	span("crowd", 0);
	if (pthread_barrier_wait(&barrier))
		CHECK(open("/dev/null", O_RDONLY) >= 0);
	pthread_barrier_wait(&barrier);
	return unused;
}

static void crowd(void)
{
	run_threads(number, join_crowd);
}

static void forks(void)
{
	int status;

	span("before", 5);
	perfmark_begin("around");
	if (!fork()) {
		settle_memory();
		touch(1000);
		span("child", 50);
		perfmark_end();
		exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	/* fork() has made the stack read-only. */
	settle_memory();
	perfmark_begin("after");
	span("before", 0);
	touch(300);
	perfmark_end();
	perfmark_end();
}

/* Ends as its argument says, with one span finished and one open. */
static void ends(void)
{
	span("done", 300);
	perfmark_begin("open");
	if (!strcmp(arguments[0], "_exit"))
		_exit(0);
	if (!strcmp(arguments[0], "kill"))
		raise(SIGKILL);
	if (!strcmp(arguments[0], "exec"))
		execv(arguments[1], arguments + 1);
}

/* Says that it is inside a span, and goes on at the end of its input. */
static void waits(void)
{
	char byte;

	perfmark_begin("waiting");
	CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
	while (read(STDIN_FILENO, &byte, 1) > 0)
		;
	perfmark_end();
	threads();
	puts("survived");
}

/* Every low descriptor becomes a pipe, from which nothing may be taken. */
static void daemonize(void)
{
	char text[64];
	int ends[2];

	perfmark_begin("cut");
	closefrom(3);
	CHECK(!pipe2(ends, O_NONBLOCK) && write(ends[1], "0123456789", 10) == 10);
	for (int fd = 5; fd < 120; fd++)
		CHECK(dup(ends[0]) == fd);
	errno = EDOM;
	perfmark_end();
	CHECK(errno == EDOM);
	span("resumed", 300);
	for (int fd = 3; fd < 120; fd++)
		CHECK(fcntl(fd, F_GETFD) >= 0);
	CHECK(read(ends[0], text, sizeof(text)) == 10);
}

static volatile sig_atomic_t handled;

static void on_timer(int signal)
{
	(void)signal;
	perfmark_begin("handler");
	perfmark_end();
	handled++;
}

/* Prints how many spans the loop and the handler made. */
static void signals(void)
{
	const struct itimerval often = { { 0, 200 }, { 0, 200 } }, never = { 0 };
	long loops = 0;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_timer }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	for (; handled < 500; loops++) {
		perfmark_begin("loop");
		perfmark_end();
	}
	setitimer(ITIMER_REAL, &never, NULL);
	printf("%ld %d\n", loops, handled);
}

/* The Nth run touches 100 N pages: it counts the runs in the file that it is given. */
static void grows(void)
{
	int fd = open(arguments[0], O_WRONLY | O_CREAT | O_APPEND, 0666);

	CHECK(write(fd, "x", 1) == 1);
	span("grows", 100 * lseek(fd, 0, SEEK_CUR));
}

static void *idle(void *unused)
{
	touch(1);
	return unused;
}

/* Work before main(), with a child that reaches main() too. */
static __attribute__((constructor)) void prologue(int argc, char **argv)
{
	int status;

	if (argc < 2 || strcmp(argv[1], "prologue") != 0)
		return;
	touch(5000);
	run_threads(2, idle);
	if (fork())
		CHECK(wait(&status) > 0 && !status);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "region", region }, { "nested", nested }, { "names", names },
		{ "recursion", recursion }, { "named", named }, { "threads", threads },
		{ "crowd", crowd }, { "forks", forks }, { "ends", ends }, { "waits", waits },
		{ "daemon", daemonize }, { "signals", signals }, { "grows", grows },
		{ "prologue", nested },
	};

	arguments = argv + 2;
	number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
	/* So that the spans are not the first to use any page. */
	settle_memory();
	touch(1);
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	}
	fputs("usage: counted SCENE [NUMBER]\n", stderr);
	return 2;
}
