/* SPDX-License-Identifier: MIT */
/*
 * Writes perf.data files with chosen contents, for cases that a real perf cannot
 * be made to produce on demand. Any failure aborts.
 */
#ifndef SELFTESTS_SYNTH_H
#define SELFTESTS_SYNTH_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SYNTH_SAMPLE_TYPE (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | \
			   PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | \
			   PERF_SAMPLE_RAW)
/* Event N has the one id SYNTH_FIRST_ID + N. */
#define SYNTH_FIRST_ID 100

struct synth_options {
	/* NULL for a file in memory. */
	const char *path;
	bool pipe_mode;
	/* 0, PM_RECORD_COMPRESSED or PM_RECORD_COMPRESSED2. */
	int compress;
	/* Leave it as a killed perf would. */
	bool killed;
	/* 0 for that of our own struct perf_event_attr. */
	size_t attr_size;
};

/* The fields of a sample, or of another record's trailer. */
struct synth_sample {
	int event;
	uint64_t time;
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	uint64_t ip;
	uint64_t period;
	const uint64_t *callchain;
	size_t nr_callchain;
	/* Of events 0, 1, ... */
	const uint64_t *counters;
	size_t nr_counters;
	const void *raw;
	size_t raw_size;
};

struct synth *synth_new(struct synth_options options);
/* Before any record. Returns the event's index. sample_type defaults to SYNTH_SAMPLE_TYPE. */
int synth_event(struct synth *synth, const char *name, struct perf_event_attr attr);
/* Before any record, and once: a tracepoint's format, as tracefs has it. */
void synth_tracepoint_format(struct synth *synth, const char *system, const char *format);

void synth_sample(struct synth *synth, struct synth_sample sample);
/* One of the kernel's other records. @body is padded to 8 bytes. */
void synth_record(struct synth *synth, uint32_t type, uint16_t misc, const void *body, size_t size,
		  struct synth_sample trailer);
void synth_comm(struct synth *synth, const char *name, struct synth_sample trailer);
void synth_round(struct synth *synth);
/* Anything at all, uncompressed, among the records. */
void synth_bytes(struct synth *synth, const void *data, size_t size);

/* Frees @synth, and returns a descriptor at the file's start. */
int synth_finish(struct synth *synth);
/* A name under which the file of a descriptor opens. Valid until the next call. */
const char *synth_path(int fd);

/* A generator for seeded tests: the same numbers on every machine. */
uint64_t synth_random(uint64_t *state);

#endif
