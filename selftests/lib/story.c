// SPDX-License-Identifier: MIT
#include <err.h>
#include <perfmark/types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "story.h"
#include "synth_marks.h"

#define MAX_TID 16
#define SWITCH_ID 901

struct story {
	struct synth *synth;
	int marks, samples, sleeps, wakes, switches;
	uint64_t seq[MAX_TID];
	uint64_t lost;
	/* The line, and what is left of it. */
	struct synth_sample at;
	char *rest;
	uint8_t payload[4096];
	size_t size;
	uint64_t chain[16];
};

static const char switch_format[] =
	"name: sched_switch\nID: 901\nformat:\n"
	"\tfield:long prev_state;\toffset:8;\tsize:8;\tsigned:1;\n"
	"\tfield:pid_t prev_pid;\toffset:16;\tsize:4;\tsigned:1;\n"
	"\tfield:pid_t next_pid;\toffset:20;\tsize:4;\tsigned:1;\n";

static char directory[32];

static const char *word(struct story *story)
{
	return strsep(&story->rest, " ") ?: "";
}

static int64_t number(struct story *story)
{
	return strtoll(word(story), NULL, 0);
}

static void put(struct story *story, const void *data, size_t size)
{
	memcpy(story->payload + story->size, data, size);
	story->size += size;
}

/* Letters: 4 and 8 a number of that size, k a key with its size, s the rest, z a NUL. */
static void put_fields(struct story *story, const char *fields)
{
	for (story->size = 0; *fields; fields++) {
		const char *text = *fields == 'k' ? word(story) : story->rest ?: "";

		if (*fields == '4')
			put(story, &(uint32_t){ number(story) }, 4);
		if (*fields == '8')
			put(story, &(int64_t){ number(story) }, 8);
		if (*fields == 'k')
			put(story, &(uint32_t){ strlen(text) }, 4);
		if (*fields == 'k' || *fields == 's')
			put(story, text, strlen(text));
		if (*fields == 'z')
			put(story, "", 1);
	}
}

static void put_batch(struct story *story, int event, uint32_t type, struct perfmark_batch head)
{
	const struct synth_mark mark = { story->at.time, type, story->payload, story->size };

	head.pid = story->at.pid;
	head.tid = story->at.tid;
	head.sched_ns = story->at.time;
	synth_batch(story->synth, (struct synth_batch){
		.event = event, .head = head, .marks = &mark, .nr_marks = 1,
		.callchain = story->at.callchain, .nr_callchain = story->at.nr_callchain });
}

static bool tell_mark(struct story *story, const char *what)
{
	static const struct {
		const char *what;
		uint32_t type;
		const char *fields;
	} marks[] = {
		{ "text", PERFMARK_TYPE_TEXT, "sz" },
		{ "begin", PERFMARK_TYPE_BEGIN, "44s" },
		{ "end", PERFMARK_TYPE_END, "4" },
		{ "close", PERFMARK_TYPE_END, "44" },
		{ "int", PERFMARK_TYPE_ARG_INT, "4k8" },
		{ "str", PERFMARK_TYPE_ARG_STR, "4ks" },
		{ "start", PERFMARK_TYPE_ASYNC_BEGIN, "8s" },
		{ "finish", PERFMARK_TYPE_ASYNC_END, "8s" },
		{ "enter", PERFMARK_TYPE_ASYNC_ENTER, "8s" },
		{ "leave", PERFMARK_TYPE_ASYNC_LEAVE, "" },
		{ "counter", PERFMARK_TYPE_COUNTER, "8s" },
		{ "track", PERFMARK_TYPE_TRACK_SPAN, "8844s" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		if (strcmp(what, marks[i].what))
			continue;
		put_fields(story, marks[i].fields);
		put_batch(story, story->marks, marks[i].type, (struct perfmark_batch){
			.source = PERFMARK_SOURCE_BUFFER, .seq = story->seq[story->at.tid]++,
			.lost = story->lost });
		return true;
	}
	return false;
}

static void tell_loss(struct story *story, uint64_t count)
{
	story->seq[story->at.tid] += count;
	story->lost += count;
}

static void tell_sleep(struct story *story)
{
	struct perfmark_sleep sleep = { .state = PERFMARK_SLEEP_INTERRUPTIBLE };

	sleep.blocked_ns = number(story) * NSEC_PER_USEC;
	sleep.runnable_ns = number(story) * NSEC_PER_USEC;
	sleep.skipped_ns = number(story) * NSEC_PER_USEC;
	sleep.nr_skipped = !!sleep.skipped_ns;
	sleep.flags = number(story);
	sleep.waker_tid = number(story);
	sleep.waker_pid = !!sleep.waker_tid;
	story->size = 0;
	put(story, &sleep, sizeof(sleep));
	put_batch(story, story->sleeps, PERFMARK_TYPE_SLEEP,
		  (struct perfmark_batch){ .source = PERFMARK_SOURCE_MODULE });
}

static void tell_wake(struct story *story)
{
	struct perfmark_wake wake = { .tid = number(story) };

	wake.pid = wake.tid == STORY_OTHER_PROCESS ? wake.tid : 1;
	story->size = 0;
	put(story, &wake, sizeof(wake));
	put_batch(story, story->wakes, PERFMARK_TYPE_WAKE,
		  (struct perfmark_batch){ .source = PERFMARK_SOURCE_MODULE });
}

static void take_stack(struct story *story, char *line)
{
	char *stack = strstr(line, " @"), *frame;

	if (!stack || strstr(line, "str "))
		return;
	*stack++ = '\0';
	for (*stack = '>'; (frame = strrchr(stack, '>')); *frame = '\0') {
		story->chain[story->at.nr_callchain] = 0;
		memcpy(&story->chain[story->at.nr_callchain++], frame + 1, strnlen(frame + 1, 8));
	}
	story->at.callchain = story->chain;
}

static void tell_sched_switch(struct story *story)
{
	struct {
		int64_t common, state;
		int32_t tid, next_tid;
	} raw = { .state = number(story), .tid = story->at.tid };

	raw.next_tid = (int32_t)number(story);
	story->at.event = story->switches;
	story->at.raw = &raw;
	story->at.raw_size = sizeof(raw);
	synth_sample(story->synth, story->at);
	story->at.raw = NULL;
}

static void tell_record(struct story *story, const char *what)
{
	const int32_t task[6] = { story->at.pid, 1, story->at.tid, 1 };
	uint16_t out = PERF_RECORD_MISC_SWITCH_OUT;

	if (!strcmp(what, "preempt"))
		synth_record(story->synth, PERF_RECORD_SWITCH,
			     out | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, NULL, 0, story->at);
	else if (!strcmp(what, "out") || !strcmp(what, "in"))
		synth_record(story->synth, PERF_RECORD_SWITCH, *what == 'o' ? out : 0, NULL, 0,
			     story->at);
	else if (!strcmp(what, "comm"))
		synth_comm(story->synth, story->rest, story->at);
	else if (!strcmp(what, "exit"))
		synth_record(story->synth, PERF_RECORD_EXIT, 0, task, sizeof(task), story->at);
	else if (!strcmp(what, "throttle") || !strcmp(what, "unthrottle"))
		synth_record(story->synth,
			     *what == 't' ? PERF_RECORD_THROTTLE : PERF_RECORD_UNTHROTTLE, 0,
			     (uint64_t[]){ story->at.time, SYNTH_FIRST_ID, 0 }, 24, story->at);
	else if (!strcmp(what, "count"))
		synth_record(story->synth, PERF_RECORD_LOST_SAMPLES, 0, &story->lost, 8,
			     (struct synth_sample){ .event = story->marks });
	else if (!strcmp(what, "overflow"))
		synth_record(story->synth, PERF_RECORD_LOST, 0, (uint64_t[]){ SYNTH_FIRST_ID, 1 },
			     16, story->at);
	else
		errx(EXIT_FAILURE, "story: what is '%s'?", what);
}

static void tell(struct story *story, char *line)
{
	const char *what;

	for (char *at = line; (at = strchr(at, '~'));)
		*at = '\n';
	story->rest = line;
	story->at = (struct synth_sample){
		.event = story->samples, .time = number(story) * NSEC_PER_USEC, .pid = 1,
		.period = 100 * NSEC_PER_USEC,
	};
	story->at.tid = (int32_t)(number(story) % MAX_TID);
	if (story->at.tid == STORY_OTHER_PROCESS)
		story->at.pid = story->at.tid;
	take_stack(story, story->rest);
	what = word(story);
	if (!strcmp(what, "lose"))
		tell_loss(story, number(story));
	else if (!strcmp(what, "sample"))
		synth_sample(story->synth, story->at);
	else if (!strcmp(what, "sleep"))
		tell_sleep(story);
	else if (!strcmp(what, "wake"))
		tell_wake(story);
	else if (!strcmp(what, "switch"))
		tell_sched_switch(story);
	else if (!tell_mark(story, what))
		tell_record(story, what);
}

void story_write(const char *lines)
{
	struct story story = { .synth = synth_new((struct synth_options){ .path = "perf.data" }) };
	char *copy = strdup(lines), *rest = copy;
	uint64_t fields = SYNTH_SAMPLE_TYPE | (strstr(lines, " @") ? PERF_SAMPLE_CALLCHAIN : 0);

	story.samples = synth_event(story.synth, "cpu-clock", (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK, .sample_type = fields,
		.context_switch = strstr(lines, " out\n") || strstr(lines, " in\n") });
	story.marks = synth_mark_event(story.synth, true);
	if (strstr(lines, " sleep "))
		story.sleeps = synth_event(story.synth, "perfmark/sleep/", (struct perf_event_attr){
			.type = PERFMARK_PERF_TYPE, .config = PERFMARK_EVENT_SLEEP,
			.sample_type = fields });
	if (strstr(lines, " wake "))
		story.wakes = synth_event(story.synth, "perfmark/wake/", (struct perf_event_attr){
			.type = PERFMARK_PERF_TYPE, .config = PERFMARK_EVENT_WAKE,
			.sample_type = fields });
	if (strstr(lines, " switch ")) {
		synth_tracepoint_format(story.synth, "sched", switch_format);
		story.switches = synth_event(story.synth, "sched:sched_switch",
					     (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
								       .config = SWITCH_ID });
	}
	while (rest && *rest)
		tell(&story, strsep(&rest, "\n"));
	close(synth_finish(story.synth));
	free(copy);
}

void story_enter(void)
{
	snprintf(directory, sizeof(directory), "/tmp/story.XXXXXX");
	if (!mkdtemp(directory) || chdir(directory))
		err(EXIT_FAILURE, "story: %s", directory);
}

void story_leave(void)
{
	char command[sizeof(directory) + 8];

	snprintf(command, sizeof(command), "rm -r %s", directory);
	story_run(command);
}

const char *story_run(const char *command)
{
	static char output[1 << 16];
	size_t size = 0;
	ssize_t got;
	int ends[2];
	pid_t pid = pipe(ends) ? -1 : fork();

	if (pid < 0)
		err(EXIT_FAILURE, "story: %s", command);
	if (!pid) {
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		execlp("bash", "bash", "-c", command, NULL);
		_exit(EXIT_FAILURE);
	}
	close(ends[1]);
	while ((got = read(ends[0], output + size, sizeof(output) - 1 - size)) > 0)
		size += got;
	close(ends[0]);
	waitpid(pid, NULL, 0);
	output[size - (size && output[size - 1] == '\n')] = '\0';
	return output;
}
