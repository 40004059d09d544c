/* SPDX-License-Identifier: MIT */
/* What a recording says about itself: its events, tracepoint formats and clock. */
#ifndef PERFMARK_META_H
#define PERFMARK_META_H

#include <linux/perf_event.h>

#include "base/table.h"
#include "tracing.h"

/* perf's feature sections, by their bit in the file's header. */
enum pm_feature {
	PM_FEATURE_TRACING_DATA = 1,
	PM_FEATURE_BUILD_ID = 2,
	PM_FEATURE_HOSTNAME = 3,
	PM_FEATURE_OS_RELEASE = 4,
	PM_FEATURE_VERSION = 5,
	PM_FEATURE_ARCH = 6,
	PM_FEATURE_EVENT_DESC = 12,
	PM_FEATURE_PMU_MAPPINGS = 16,
	PM_FEATURE_AUXTRACE = 18,
	PM_FEATURE_SAMPLE_TIME = 21,
	PM_FEATURE_DIR_FORMAT = 24,
	PM_FEATURE_COMPRESSED = 27,
	PM_FEATURE_CLOCK_DATA = 29,
	/* Our own, far from perf's, which skips them. See perfmark(5). */
	PM_FEATURE_KEPT = 254,
	PM_FEATURE_TOTALS = 255,
	PM_FEATURE_COUNT = 256,
};

struct pm_event {
	/* Cut or padded with zeros to our size. */
	struct perf_event_attr attr;
	/* As the file has it. */
	void *file_attr;
	size_t file_attr_size;
	uint64_t *ids;
	size_t nr_ids;
	size_t index;
	/* As typed for perf. Never NULL: a cut-off file gets "type:config". */
	char *name;
	/* NULL unless it is a tracepoint whose format the file holds. */
	const struct pm_tracepoint *tracepoint;
	/* Read so far. */
	uint64_t samples;
};

/*
 * Without the module, the marks are samples of a dummy event that has this for its
 * config1, which the kernel ignores.
 */
#define PM_STAND_IN_CONFIG1 0x4b52d950

static inline bool pm_event_stands_in(const struct pm_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY &&
	       event->attr.config1 == PM_STAND_IN_CONFIG1;
}

struct pm_meta {
	/* An event never moves. */
	struct pm_event **events;
	size_t nr_events;
	struct pm_tracing tracing;
	/* The type that the perfmark PMU had on the recording machine; 0 if not told. */
	uint32_t perfmark_type;
	/* NULL if not told. */
	char *perf_version;
	char *os_release;
	char *hostname;
	/* Samples are timed in @clockid (perf record -k), not in perf's own clock. */
	bool has_clockid;
	int32_t clockid;
	/* With -k, perf 5.9 and later store one reading of that clock and the wall clock. */
	bool has_clock_data;
	uint64_t clock_data_real_ns;
	uint64_t clock_data_ns;
	/* Some ring was dumped newest record first (perf record --overwrite). */
	bool has_backward;
	/* Changes whenever an event or a feature is added. */
	uint64_t version;

	uint64_t features_seen;
	size_t capacity;
	size_t nr_ids;
	size_t attr_bytes;
	struct pm_table by_id;
};

/* These return 0 or a negative errno, with the cause in @error. */
int pm_meta_add_event(struct pm_meta *meta, const void *attr, size_t attr_size, const void *ids,
		      size_t nr_ids, struct pm_error *error);
int pm_meta_name_event(struct pm_event *event, const char *name, size_t max_length);

bool pm_meta_wants_feature(unsigned int feature);
/* -EBADMSG if the section is damaged; what came before the damage is kept. */
int pm_meta_add_feature(struct pm_meta *meta, unsigned int feature, struct pm_bytes bytes);

static inline struct pm_event *pm_meta_event_by_id(const struct pm_meta *meta, uint64_t id)
{
	return pm_table_get(&meta->by_id, id);
}

/* NULL if it has none. */
static inline struct pm_event *pm_meta_stand_in(const struct pm_meta *meta)
{
	for (size_t i = 0; i < meta->nr_events; i++)
		if (pm_event_stands_in(meta->events[i]) && meta->events[i]->nr_ids)
			return meta->events[i];
	return NULL;
}

/* Leaves it all zero, which is empty. */
void pm_meta_clear(struct pm_meta *meta);

#endif
