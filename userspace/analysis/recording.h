/* SPDX-License-Identifier: MIT */
/* A recording that is read once or twice, and the relation of its clocks. */
#ifndef PERFMARK_ANALYSIS_RECORDING_H
#define PERFMARK_ANALYSIS_RECORDING_H

#include "decode/clock/clock.h"
#include "spans.h"

/* Each stays open, and a process is seldom allowed over 1,024 files. */
#define PM_MAX_RECORDINGS 1000

/*
 * Set ->path, and the rest of the first group as needed, and zero the rest.
 *
 * Throughout analysis/ and export/, a call that fails returns a negative errno, and
 * pm_recording_error() words it. A callback that has worded its own returns -ECANCELED.
 */
struct pm_recording {
	const char *path;
	/* With ->has_pid, clocks are as that process saw them: perfmark_correlator_view_as(). */
	bool has_pid;
	pid_t pid;
	/* Is told now and then how far long work has got; @what is NULL when it is over. */
	void (*progress)(const char *what, int percent);
	/* What reading is called there; NULL keeps it quiet. */
	const char *activity;
	/* The first pm_pass_run() fits the clocks. This keeps them, also if no span needs them. */
	bool wants_clocks;
	/* As pm_spans.between, for every pass. */
	const char *between;
	/* A further one, from malloc(), for those who read several. It is closed with this one. */
	struct pm_recording *next;
	size_t index;

	struct perfmark_reader *reader;
	struct pm_kept kept;
	/* NULL until a pass has begun to fit the clocks. */
	struct perfmark_correlator *correlator;
	/* If the first pm_pass_run() sets its ->has_misled, what that found must be found again. */
	struct pm_hindsight hindsight;
	/* Damage in the file ends each pass early, and is kept here as a negative errno. */
	int damage;
	/* What the last pass found. */
	struct pm_left_out left_out;
	bool has_sleeps;
	bool has_failed;
	/* The serials of its spans follow those of the recording before it. */
	uint64_t first_serial;
	bool has_been_read;
	uint64_t nr_items;
	struct pm_error error;
};

#define pm_for_each_recording(each, first) \
	for (typeof(*(first)) *each = (first); each; each = each->next)

/* @flags are those of perfmark_reader_open(). A pipe needs PM_READ_REWINDABLE to be read twice. */
int pm_recording_open(struct pm_recording *recording, unsigned int flags);
/* Call it whether or not the recording could be opened. */
void pm_recording_close(struct pm_recording *recording);
const char *pm_recording_error(const struct pm_recording *recording, int err);

static inline void pm_recording_progress(const struct pm_recording *recording, const char *what,
					 int percent)
{
	if (recording->progress)
		recording->progress(what, percent);
}

/* Begins a pass: goes back to the start, unless nothing has been read. */
int pm_recording_start(struct pm_recording *recording, unsigned int flags);
/* Returns false at the end of the pass, which may be that of ->damage. */
static inline bool pm_recording_next(struct pm_recording *recording, struct pm_item *item)
{
	int result = pm_reader_next(recording->reader, item);

	if (result < 0)
		recording->damage = result;
	if (recording->activity && !(++recording->nr_items % 4096))
		pm_recording_progress(recording, recording->activity,
				      pm_file_percent(recording->reader->file));
	return result > 0;
}

/* Unless they are fitted already, fits the clocks in a pass that does nothing else. */
int pm_recording_fit_clocks(struct pm_recording *recording);
/* Returns the number of the clock, or -ENOENT with a list of those that there are. */
int pm_recording_find_clock(struct pm_recording *recording, const char *name);

static inline bool pm_recording_has_others(const struct pm_recording *recording)
{
	return recording->index || recording->next;
}

/* The machine on which it was recorded; NULL if it does not say. */
static inline const char *pm_recording_host(const struct pm_recording *recording)
{
	return recording->reader->meta->hostname;
}

/* As of the last item; "" if unknown. */
static inline const char *pm_recording_thread_name(const struct pm_recording *recording,
						   int32_t tid)
{
	return pm_threads_name(&recording->reader->threads, tid);
}

/* @clock as the program saw it. */
static inline struct pm_clock_view pm_recording_view(const struct pm_recording *recording,
						     int clock)
{
	return (struct pm_clock_view){ clock, &pm_clocks_view(recording->correlator)->offsets };
}

/* Whether @clock is real, or is perf in a recording made with -k real. */
static inline bool pm_recording_is_real(const struct pm_recording *recording, int clock)
{
	return pm_clocks_resolve(recording->correlator, clock) == PERFMARK_CLOCK_REAL;
}

#endif
