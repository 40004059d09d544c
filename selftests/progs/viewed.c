// SPDX-License-Identifier: MIT
/*
 * All that a timeline can show, in the forms that trouble viewers. Its threads and its child take
 * their last names after they have marked.
 */
/* build-flags: -O1 -fno-optimize-sibling-calls */
#include <perfmark.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000L

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static __attribute__((noinline)) void spin(void)
{
	uint64_t start = now(CLOCK_THREAD_CPUTIME_ID);

	while (now(CLOCK_THREAD_CPUTIME_ID) - start < 5 * MS)
		for (int i = 0; i < 10000; i++)
			__asm__ volatile("");
}

static void *work(void *name)
{
	for (int i = 0; i < 10; i++) {
		perfmark_begin("request");
		perfmark_arg_int("data", i);
		perfmark_begin("Profile");
		spin();
		perfmark_end();
		usleep(1000);
		perfmark_text("served");
		perfmark_counter("depth", i);
		perfmark_end();
		if (i == 4)
			prctl(PR_SET_NAME, name);
	}
	/* These are cut off together. */
	perfmark_begin("outer");
	perfmark_begin("inner");
	spin();
	return NULL;
}

/* Each job overlaps the next, and so does each draw. A frame holds a pass that abuts the next. */
static void overlap(void)
{
	uint64_t start = now(CLOCK_MONOTONIC_RAW);

	for (int i = 0; i < 6; i++) {
		perfmark_async_begin("job", i);
		usleep(2000);
		if (i)
			perfmark_async_end("job", i - 1);
	}
	perfmark_async_end("job", 5);
	for (uint64_t at = start; at < start + 5 * MS; at += MS) {
		perfmark_track_span("queue", "draw", "raw", at, at + 3 * MS / 2);
		perfmark_track_span("frames", "pass", "raw", at, at + MS);
	}
	perfmark_track_span("frames", "frame", "raw", start, start + 5 * MS);
}

int main(void)
{
	char names[][16] = { "worker 0", "worker 1", "child" };
	pthread_t threads[2];

	if (!fork()) {
		work(names[2]);
		return 0;
	}
	perfmark_write(1000, "bytes", 5);
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, work, names[i]);
	overlap();
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	wait(NULL);
	prctl(PR_SET_NAME, "parent");
	return 0;
}
