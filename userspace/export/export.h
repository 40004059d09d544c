/* SPDX-License-Identifier: MIT */
/* Turns recordings into a timeline or a profile, and hands that to a format. */
#ifndef PERFMARK_EXPORT_H
#define PERFMARK_EXPORT_H

#include "analysis/samples.h"
#include "analysis/selector.h"
#include "analysis/stacks.h"
#include "format.h"

/* Which stacks. */
#define PM_EXPORT_CPU 1U
#define PM_EXPORT_SLEEP 2U

/* Of counts and arguments. SQLite takes 2,000 in all. */
#define PM_CSV_MAX_COLUMNS 1000

#define PM_STACK_TRACKS (1LL << 22)
#define PM_OTHER_TRACKS (1LL << 23)
/*
 * Viewers add a slice's begin and duration as doubles, and may round both down. A slice that is to
 * stay inside another must end this much earlier, and one that follows must begin 1 ns later.
 */
#define PM_EDGE_NS 2LL

struct pm_timeline;

/* Set the first group, ->pass.recording, ->samples.name and ->stacks.namer, and zero the rest. */
struct pm_export {
	const struct pm_format *format;
	struct out *out;
	/* If it is set, it has chosen. */
	struct pm_selector selector;
	unsigned int kinds;
	bool by_thread;
	/* If set, it adds the lines of logs with pm_timeline_add_line(). */
	int (*add_logs)(struct pm_timeline *timeline, void *context);
	void *context;

	struct pm_pass pass;
	struct pm_samples samples;
	struct pm_stacks stacks;
	/* That were wanted. */
	uint64_t nr_samples;
	/* What a timeline's times are counted from, once it has had one. */
	int64_t origin_ns;
	bool has_origin;
	bool has_too_many_columns;
	/* The earliest start and the longest duration, and what the last recording's mono lacks. */
	struct pm_wall {
		int64_t begin_ns, offset_ns;
		uint64_t duration_ns;
	} wall;
	/* The numbers of a timeline's processes and threads, and the sums of a profile. */
	struct pm_table aliases;
	int64_t nr_aliases;
	struct pm_dict lines;
};

/*
 * One pass over ->pass.recording. A failed write ends it, with ->out->error. The last recording's
 * finishes the output; for each one after the first, call pm_export_turn_to() and then this.
 */
int pm_export_run(struct pm_export *export);
void pm_export_turn_to(struct pm_export *export, struct pm_recording *recording);
/* Its clocks are fitted. A timeline of several needs this for each first. Fails as a conversion. */
int pm_export_find_wall(struct pm_export *export, const struct pm_recording *recording);
void pm_export_clear(struct pm_export *export);

/* @when is in the recording's clock. */
int pm_timeline_add_line(struct pm_timeline *timeline, const char *log, uint64_t line,
			 const char *text, size_t size, const struct perfmark_instant *when);

/* The rest is for the files of this folder. */
int pm_export_put(struct pm_export *export, const struct pm_moment *moment);
int pm_export_profile(struct pm_export *export);
int pm_export_timeline(struct pm_export *export);
/* Draws ->stacks, each thread's on a track of its own. */
int pm_export_charts(struct pm_export *export);

static inline int pm_export_name(struct pm_export *export, enum pm_moment_kind kind,
				 int32_t pid, int64_t tid, const char *name, size_t size)
{
	return pm_export_put(export, &(struct pm_moment){
		.kind = kind, .name = name, .name_size = size, .pid = pid, .tid = tid });
}

#endif
