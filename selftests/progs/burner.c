// SPDX-License-Identifier: MIT
/*
 * Usage: burner DEPTH|kernel|naps|half
 *
 * Work whose stacks are known.
 */
/* build-flags: -O0 -Wl,--build-id */
#include <fcntl.h>
#include <perfmark.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BURNER(name) \
	static void name(long count) \
	{ \
		for (volatile long i = 0; i < count; i++) \
			continue; \
	}

BURNER(hot)
BURNER(cold)

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* NOLINTNEXTLINE(misc-no-recursion): it makes a deep stack */
static void down(long depth, long ms)
{
	if (depth)
		down(depth - 1, ms);
	for (long end = cpu_ms() + ms; !depth && cpu_ms() < end;)
		hot(200000);
}

static void in_kernel(void)
{
	static char buffer[1 << 16];
	int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);

	for (long end = cpu_ms() + 300; cpu_ms() < end;)
		if (read(fd, buffer, sizeof(buffer)) < 0)
			abort();
}

/* A tenth as much work as the one long stretch, in short pieces. */
static void between_naps(void)
{
	for (int i = 0; i < 200; i++) {
		cold(10000);
		usleep(2000);
	}
	hot(20000000);
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "0";

	PERFMARK_SCOPE("work");
	if (!strcmp(what, "kernel"))
		in_kernel();
	else if (!strcmp(what, "naps"))
		between_naps();
	else
		down(strtol(what, NULL, 10), 400);
	if (!strcmp(what, "half"))
		usleep(400000);
	return 0;
}
