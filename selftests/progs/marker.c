// SPDX-License-Identifier: MIT
/*
 * Makes marks that a test can predict.
 *
 *	marker count THREADS N	each thread marks "THREAD 0" to "THREAD N-1"
 *	marker relay THREADS N	the threads take turns to mark "0" to "N-1"
 *	marker kinds		one mark of each kind
 *	marker sizes		payloads of 0, 1, max - 1 and max bytes
 *	marker family		"main", "thread" and "child", each from there
 *	marker echo		a second thread marks each line of input, then prints it
 *	marker flood N		N payloads of 32 bytes
 *	marker send		a second thread sends "sent" to the first
 *
 * It fails if a call does not return what it should.
 */
/* build-flags: -static -no-pie */
#include <err.h>
#include <errno.h>
#include <linux/perfmark_record.h>
#include <perfmark.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_THREADS 64
#define OWN_TYPE 0x10000

static long numbers[2];
static sem_t turns[MAX_THREADS];

static void check(int result)
{
	if (result)
		errx(EXIT_FAILURE, "a call returned %d", result);
}

static void run_threads(long count, void *(*body)(void *))
{
	pthread_t threads[MAX_THREADS];

	check(count > MAX_THREADS);
	for (long i = 0; i < count; i++)
		check(pthread_create(&threads[i], NULL, body, (void *)i));
	for (long i = 0; i < count; i++)
		check(pthread_join(threads[i], NULL));
}

static void *count_thread(void *index)
{
	for (long i = 0; i < numbers[1]; i++)
		check(perfmark_printf("%ld %ld", (long)index, i));
	return NULL;
}

static void count(void)
{
	run_threads(numbers[0], count_thread);
}

static void *relay_thread(void *index)
{
	for (long i = (long)index; i < numbers[1]; i += numbers[0]) {
		check(TEMP_FAILURE_RETRY(sem_wait(&turns[(long)index])));
		check(perfmark_printf("%ld", i));
		check(sem_post(&turns[(i + 1) % numbers[0]]));
	}
	return NULL;
}

static void relay(void)
{
	for (int i = 0; i < MAX_THREADS; i++)
		check(sem_init(&turns[i], 0, !i));
	run_threads(numbers[0], relay_thread);
}

/* Tests look for this name in the marks' stacks. */
static __attribute__((noinline)) void mark_each_kind(void)
{
	check(perfmark_printf("hello %d", 42));
	check(perfmark_begin("outer"));
	check(perfmark_arg_int("rows", -7));
	check(perfmark_arg_str("table", "users"));
	check(perfmark_begin("outer"));
	check(perfmark_end());
	check(perfmark_end());
	check(perfmark_async_begin("request", UINT64_MAX));
	check(perfmark_async_enter("request", UINT64_MAX));
	check(perfmark_async_leave());
	check(perfmark_async_end("request", UINT64_MAX));
	check(perfmark_counter("depth", 3));
	check(perfmark_write(OWN_TYPE, "\x00\x01\xfe", 3));
	check(perfmark_write_weighted(4096, PERFMARK_TYPE_TEXT, "heavy", sizeof("heavy")));
}

static void sizes(void)
{
	static char payload[PERFMARK_MAX_PAYLOAD + 1];

	memset(payload, 0xab, sizeof(payload));
	check(perfmark_write(OWN_TYPE, payload, 0));
	check(perfmark_write(OWN_TYPE, payload, 1));
	check(perfmark_write(OWN_TYPE, payload, PERFMARK_MAX_PAYLOAD - 1));
	check(perfmark_write(OWN_TYPE, payload, PERFMARK_MAX_PAYLOAD));
	check(!perfmark_write(OWN_TYPE, payload, PERFMARK_MAX_PAYLOAD + 1));
}

static void *family_thread(void *unused)
{
	check(perfmark_printf("thread"));
	return unused;
}

static void family(void)
{
	int status;
	pid_t child;

	check(perfmark_printf("main"));
	run_threads(1, family_thread);
	child = fork();
	if (!child)
		_exit(!!perfmark_printf("child"));
	check(waitpid(child, &status, 0) != child || status);
}

static void *send_thread(void *unused)
{
	check(perfmark_send(getpid(), 7, 0, "sent", sizeof("sent")));
	return unused;
}

static void send_one(void)
{
	run_threads(1, send_thread);
}

static void *echo_thread(void *unused)
{
	char line[256];

	while (fgets(line, sizeof(line), stdin)) {
		check(perfmark_printf("%.*s", (int)strcspn(line, "\n"), line));
		fputs(line, stdout);
		fflush(stdout);
	}
	return unused;
}

static void echo(void)
{
	run_threads(1, echo_thread);
}

static void flood(void)
{
	char text[32] = "a text mark of 32 bytes: 000000";

	for (long i = 0; i < numbers[0]; i++) {
		/* A batch would store equal ones in 4 bytes. */
		for (long digit = 30, rest = i; digit > 24; digit--, rest /= 10)
			text[digit] = (char)('0' + rest % 10);
		check(perfmark_write(PERFMARK_TYPE_TEXT, text, sizeof(text)));
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int nr_numbers;
		void (*run)(void);
	} modes[] = {
		{ "count", 2, count }, { "relay", 2, relay }, { "kinds", 0, mark_each_kind },
		{ "sizes", 0, sizes }, { "family", 0, family }, { "echo", 0, echo },
		{ "flood", 1, flood }, { "send", 0, send_one },
	};

	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
		if (argc != 2 + modes[i].nr_numbers || strcmp(argv[1], modes[i].name))
			continue;
		for (int n = 0; n < modes[i].nr_numbers; n++)
			numbers[n] = strtol(argv[2 + n], NULL, 10);
		modes[i].run();
		return 0;
	}
	errx(2, "unknown mode, or the wrong number of arguments");
}
