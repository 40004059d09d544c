/* SPDX-License-Identifier: MIT */
/* A running perf record. An int result is 0, or an exit status after a message. */
#ifndef PERFMARK_RECORD_RECORDER_H
#define PERFMARK_RECORD_RECORDER_H

#include "cli/run/child.h"
#include "plan.h"

struct recorder {
	struct child perf;
	/* perf has said that it goes on without an event that it could not open. */
	bool has_dropped_event;
	/* From perf's standard error; -1 once there is no more to read. */
	int messages_fd;

	/* The rest is private. The descriptor is -1 once there is no more to read from it. */
	int ack_fd;
	int control_fd;
	/* When the last two pings were sent, and whether the last waits for its answer. */
	uint64_t ping_times[2];
	bool is_pinged;
	/* The user reads the later answers. */
	bool shares_acks;
	bool has_answered;
	/* The line of perf's that is coming in. */
	char line[256];
	size_t line_size;
};

/*
 * @line is from record_plan(), and is completed here. @stream_fd is for a recording
 * that goes to perf's standard output, and else -1.
 */
int recorder_start(struct recorder *recorder, const struct record_request *request,
		   struct argv *line, int stream_fd);
/* Stands for a perf that has ended well, so that the calls below can be made without one. */
void recorder_skip(struct recorder *recorder);
/* Returns false if perf ends, or a stop signal comes, before it records. */
bool recorder_await(struct recorder *recorder);
/* Passes on perf's messages for at most @ms, or until a signal comes or a child ends. */
void recorder_nap(struct recorder *recorder, int ms);
/*
 * perf empties its rings only when one fills up or it is woken. This wakes it, a few times a
 * second. It returns a time up to which perf has written all, in the clock of @now, or 0.
 */
uint64_t recorder_prod(struct recorder *recorder, uint64_t now);
/* Has perf finish its file, and waits for that. */
void recorder_stop(struct recorder *recorder);

#endif
