// SPDX-License-Identifier: MIT
/*
 * One thread's marks, and the same events through each peer. A span is two marks.
 */

#include <fcntl.h>
#include <linux/perfmark.h>
#include <perfmark.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../userspace/base/counter.h"
#include "tracepoints.h"
#include "worker.h"

static int device(void)
{
	static int fd = -1;

	if (fd < 0)
		fd = open("/dev/perfmark", O_RDWR);
	require(fd >= 0, "/dev/perfmark");
	return fd;
}

/* It fails for a thread without a buffer, which has nothing left to pay. */
void flush_marks(void)
{
	if (perfmark_enabled() && !getenv("PERFMARK_ARENA"))
		ioctl(device(), PERFMARK_IOC_FLUSH, NULL);
}

void mark_spans(unsigned int count)
{
	for (unsigned int i = count / 2; i; i--) {
		perfmark_begin(SPAN_NAME);
		perfmark_end();
	}
}

static void mark_scopes(unsigned int count)
{
	for (unsigned int i = count / 2; i;) {
		PERFMARK_SCOPE(SPAN_NAME);
		i--;
	}
}

#define LINE(i)	"request %d from %s took %.2f ms", (int)(i), peer_name, (i) * 0.25

static void mark_lines(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		perfmark_printf(LINE(i));
}

static void format_lines(unsigned int count)
{
	static char text[512] __attribute__((used));

	for (unsigned int i = 0; i < count; i++)
		snprintf(text, sizeof(text), LINE(i));
}

void counter_reads(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		__asm__ volatile("" : : "r"(pm_read_counter()));
}

/* As Tracy and Quill read it, which lets an event seem older than its cause. */
static void bare_counter_reads(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
#ifdef __x86_64__
		__asm__ volatile("rdtsc" : : : "rax", "rdx");
#else
		__asm__ volatile("mrs x0, cntvct_el0" : : : "x0");
#endif
	}
}

static void lttng_spans(unsigned int count)
{
	for (unsigned int i = count / 2; i; i--) {
		lttng_ust_tracepoint(perfmark_bench, begin, SPAN_NAME);
		lttng_ust_tracepoint(perfmark_bench, end);
	}
}

/* In the form that timeline viewers read, but formatted only once a round. */
static void ftrace_spans(unsigned int count)
{
	static int fd = -1;
	char begin[64], end[64];
	int begin_size = snprintf(begin, sizeof(begin), "B|%d|" SPAN_NAME, getpid());
	int end_size = snprintf(end, sizeof(end), "E|%d", getpid());

	open_once(&fd, "BENCH_MARKER", O_WRONLY);
	for (unsigned int i = count / 2; i; i--)
		require(write(fd, begin, begin_size) > 0 && write(fd, end, end_size) > 0,
			"trace_marker");
}

static void mark_payloads(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct payload payload = payload_of(i);

		perfmark_write(PERFMARK_TYPE_APPLICATION, &payload, sizeof(payload));
	}
}

static void lttng_payloads(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct payload payload = payload_of(i);

		lttng_ust_tracepoint(perfmark_bench, payload, payload.word);
	}
}

/* A probe on a no-op, like a USDT one, is the cheapest kind: nothing is single-stepped. */
void probed(const struct payload *payload);
__attribute__((noinline, patchable_function_entry(1))) void probed(const struct payload *payload)
{
	__asm__ volatile("" : : "r"(payload) : "memory");
}

static void uprobe_payloads(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct payload payload = payload_of(i);

		probed(&payload);
	}
}

static void clock_reads(unsigned int count)
{
	struct timespec now;

	for (unsigned int i = 0; i < count; i++)
		clock_gettime(CLOCK_MONOTONIC_RAW, &now);
}

/* The floor of a direct mark: this thread has no buffer to flush. */
static void system_calls(unsigned int count)
{
	int fd = device();

	for (unsigned int i = 0; i < count; i++)
		ioctl(fd, PERFMARK_IOC_FLUSH, NULL);
}

static void time_all(struct round *round, void (*marks)(unsigned int count))
{
	uint64_t start = now_ns();

	marks(round->count);
	flush_marks();
	round_end(round, start);
	round->events = round->count;
}

static int compare_times(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void span_half(unsigned int i)
{
	if (i % 2)
		perfmark_end();
	else
		perfmark_begin(SPAN_NAME);
}

static void lttng_span_half(unsigned int i)
{
	if (i % 2)
		lttng_ust_tracepoint(perfmark_bench, end);
	else
		lttng_ust_tracepoint(perfmark_bench, begin, SPAN_NAME);
}

/* Each time includes one clock read. */
static void time_p999(struct round *round, void (*mark)(unsigned int i))
{
	uint64_t *times = calloc(round->count, sizeof(*times));
	unsigned int rank = round->count - 1 - round->count / 1000;

	require(times, "calloc");
	for (unsigned int i = 0; i < round->count; i++) {
		uint64_t start = now_ns();

		mark(i);
		times[i] = now_ns() - start;
	}
	qsort(times, round->count, sizeof(*times), compare_times);
	round->ns = times[rank];
	round->events = round->count;
	free(times);
}

/* A second mapping of the thread's buffer shows which marks move its head back. */
static void flushing_mark(struct round *round)
{
	const volatile struct perfmark_buffer *buffer;
	struct perfmark_query query;
	uint64_t total = 0;

	require(!ioctl(device(), PERFMARK_IOC_QUERY, &query), "PERFMARK_IOC_QUERY");
	buffer = mmap(NULL, query.buffer_size, PROT_READ | PROT_WRITE, MAP_SHARED, device(),
		      PERFMARK_MMAP_BUFFER);
	require(buffer != MAP_FAILED && buffer->mode == PERFMARK_MODE_BUFFER, "buffered marks");
	flush_marks();

	for (unsigned int flushes = 0; flushes < round->count || round->events % 2;) {
		uint32_t head = buffer->head;
		uint64_t start = now_ns();

		span_half(round->events++);
		if (buffer->head < head) {
			total += now_ns() - start;
			flushes++;
		}
	}
	round->ns = (double)total / round->count;
	munmap((void *)buffer, query.buffer_size);
}

CASE(span, time_all, mark_spans)
CASE(scope, time_all, mark_scopes)
CASE(line, time_all, mark_lines)
CASE(formatted, time_all, format_lines)
CASE(counter, time_all, counter_reads)
CASE(bare_counter, time_all, bare_counter_reads)
CASE(lttng_span, time_all, lttng_spans)
CASE(ftrace_span, time_all, ftrace_spans)
CASE(payload, time_all, mark_payloads)
CASE(lttng_payload, time_all, lttng_payloads)
CASE(uprobe_payload, time_all, uprobe_payloads)
CASE(clock_read, time_all, clock_reads)
CASE(system_call, time_all, system_calls)
CASE(p999, time_p999, span_half)
CASE(lttng_p999, time_p999, lttng_span_half)

const struct bench_case mark_cases[] = {
	{ "span", span },
	{ "scope", scope },
	{ "printf", line },
	{ "snprintf", formatted },
	{ "counter", counter },
	{ "bare-counter", bare_counter },
	{ "lttng-span", lttng_span },
	{ "ftrace-span", ftrace_span },
	{ "payload", payload },
	{ "lttng-payload", lttng_payload },
	{ "uprobe-payload", uprobe_payload },
	{ "clock", clock_read },
	{ "system-call", system_call },
	{ "p999", p999 },
	{ "lttng-p999", lttng_p999 },
	{ "flush", flushing_mark },
	{}
};
