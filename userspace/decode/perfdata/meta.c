// SPDX-License-Identifier: MIT
#include "meta.h"

/* Every tracepoint of a kernel on 512 CPUs fits, and the worst case stays under 128 MB. */
#define MAX_EVENTS 16384
#define MAX_IDS (2 << 20)
#define MAX_ATTR_BYTES (8 << 20)
#define MAX_NAME 1024

int pm_meta_name_event(struct pm_event *event, const char *name, size_t max_length)
{
	char *copy = strndup(name, pm_min(max_length, MAX_NAME));

	if (!copy)
		return -ENOMEM;
	free(event->name);
	event->name = copy;
	return 0;
}

static void *duplicate(const void *data, size_t size)
{
	void *copy = calloc(1, size ?: 1);

	return copy && size ? memcpy(copy, data, size) : copy;
}

static void link_tracepoint(const struct pm_meta *meta, struct pm_event *event)
{
	if (event->attr.type == PERF_TYPE_TRACEPOINT)
		event->tracepoint = pm_tracing_find(&meta->tracing, event->attr.config);
}

static void free_event(struct pm_event *event)
{
	free(event->file_attr);
	free(event->ids);
	free(event->name);
	free(event);
}

static struct pm_event *new_event(const void *attr, size_t attr_size, const void *ids,
				  size_t nr_ids)
{
	struct pm_event *event = calloc(1, sizeof(*event));
	char name[48];

	if (!event)
		return NULL;
	memcpy(&event->attr, attr, pm_min(attr_size, sizeof(event->attr)));
	event->file_attr = duplicate(attr, attr_size);
	event->file_attr_size = attr_size;
	event->ids = duplicate(ids, nr_ids * sizeof(uint64_t));
	event->nr_ids = nr_ids;
	snprintf(name, sizeof(name), "%u:%#" PRIx64, event->attr.type,
		 (uint64_t)event->attr.config);
	if (event->file_attr && event->ids && !pm_meta_name_event(event, name, sizeof(name)))
		return event;
	free_event(event);
	return NULL;
}

int pm_meta_add_event(struct pm_meta *meta, const void *attr, size_t attr_size, const void *ids,
		      size_t nr_ids, struct pm_error *error)
{
	struct pm_event *event;

	if (meta->nr_events == MAX_EVENTS || attr_size > MAX_ATTR_BYTES - meta->attr_bytes)
		return pm_fail(error, -EFBIG, "too many events (the limit is %d)", MAX_EVENTS);
	if (nr_ids > MAX_IDS - meta->nr_ids)
		return pm_fail(error, -EFBIG, "too many event ids (the limit is %d)", MAX_IDS);
	if (pm_reserve(&meta->events, &meta->capacity, meta->nr_events + 1, sizeof(void *)))
		return -ENOMEM;
	event = new_event(attr, attr_size, ids, nr_ids);
	if (!event)
		return -ENOMEM;
	event->index = meta->nr_events;
	meta->events[meta->nr_events++] = event;
	meta->version++;
	meta->nr_ids += nr_ids;
	meta->attr_bytes += attr_size;
	meta->has_backward |= event->attr.write_backward;
	if (event->attr.use_clockid) {
		meta->has_clockid = true;
		meta->clockid = event->attr.clockid;
	}
	link_tracepoint(meta, event);
	for (size_t i = 0; i < nr_ids; i++)
		if (pm_table_put(&meta->by_id, event->ids[i], event))
			return -ENOMEM;
	return 0;
}

/* perf's strings are a length, then that many bytes padded with NULs. */
static const char *take_sized_string(struct pm_bytes *bytes, size_t *length)
{
	uint32_t size = pm_take_u32(bytes);
	const char *text = pm_take(bytes, size);

	*length = text ? strnlen(text, size) : 0;
	return text ?: "";
}

static int copy_sized_string(struct pm_bytes *bytes, char **to)
{
	size_t length;
	const char *text = take_sized_string(bytes, &length);

	if (*to)
		return 0;
	*to = strndup(text, pm_min(length, MAX_NAME));
	return *to ? 0 : -ENOMEM;
}

static int parse_tracing_data(struct pm_meta *meta, struct pm_bytes *bytes)
{
	int err = pm_tracing_parse(&meta->tracing, bytes);

	for (size_t i = 0; i < meta->nr_events; i++)
		link_tracepoint(meta, meta->events[i]);
	return err;
}

static int parse_os_release(struct pm_meta *meta, struct pm_bytes *bytes)
{
	return copy_sized_string(bytes, &meta->os_release);
}

static int parse_hostname(struct pm_meta *meta, struct pm_bytes *bytes)
{
	return copy_sized_string(bytes, &meta->hostname);
}

static int parse_version(struct pm_meta *meta, struct pm_bytes *bytes)
{
	return copy_sized_string(bytes, &meta->perf_version);
}

static int parse_event_desc(struct pm_meta *meta, struct pm_bytes *bytes)
{
	uint32_t count = pm_take_u32(bytes), attr_size = pm_take_u32(bytes);

	for (size_t i = 0; i < count && i < meta->nr_events; i++) {
		const char *name;
		uint32_t nr_ids;
		size_t length;

		pm_take(bytes, attr_size);
		nr_ids = pm_take_u32(bytes);
		name = take_sized_string(bytes, &length);
		pm_take_array(bytes, nr_ids, sizeof(uint64_t));
		if (length && pm_meta_name_event(meta->events[i], name, length))
			return -ENOMEM;
	}
	return 0;
}

static int parse_pmu_mappings(struct pm_meta *meta, struct pm_bytes *bytes)
{
	for (uint32_t count = pm_take_u32(bytes); count && !bytes->overrun; count--) {
		uint32_t type = pm_take_u32(bytes);
		size_t length;
		const char *name = take_sized_string(bytes, &length);

		if (length == strlen("perfmark") && !memcmp(name, "perfmark", length))
			meta->perfmark_type = type;
	}
	return 0;
}

static int parse_clock_data(struct pm_meta *meta, struct pm_bytes *bytes)
{
	if (pm_take_u32(bytes) != 1)
		return 0;
	/* The clock id, which the events' attributes give too. */
	pm_take_u32(bytes);
	meta->clock_data_real_ns = pm_take_u64(bytes);
	meta->clock_data_ns = pm_take_u64(bytes);
	meta->has_clock_data = !bytes->overrun;
	return 0;
}

static int (*const feature_parsers[])(struct pm_meta *, struct pm_bytes *) = {
	[PM_FEATURE_TRACING_DATA] = parse_tracing_data,
	[PM_FEATURE_HOSTNAME] = parse_hostname,
	[PM_FEATURE_OS_RELEASE] = parse_os_release,
	[PM_FEATURE_VERSION] = parse_version,
	[PM_FEATURE_EVENT_DESC] = parse_event_desc,
	[PM_FEATURE_PMU_MAPPINGS] = parse_pmu_mappings,
	[PM_FEATURE_CLOCK_DATA] = parse_clock_data,
};

bool pm_meta_wants_feature(unsigned int feature)
{
	return feature < ARRAY_SIZE(feature_parsers) && feature_parsers[feature];
}

int pm_meta_add_feature(struct pm_meta *meta, unsigned int feature, struct pm_bytes bytes)
{
	int err;

	/* Once only, or a pipe could have all events looked through again for every few bytes. */
	if (!pm_meta_wants_feature(feature) || !bytes.left || meta->features_seen >> feature & 1)
		return 0;
	meta->features_seen |= 1ULL << feature;
	meta->version++;
	err = feature_parsers[feature](meta, &bytes);
	return !err && bytes.overrun ? -EBADMSG : err;
}

void pm_meta_clear(struct pm_meta *meta)
{
	for (size_t i = 0; i < meta->nr_events; i++)
		free_event(meta->events[i]);
	free(meta->events);
	free(meta->perf_version);
	free(meta->os_release);
	free(meta->hostname);
	pm_table_clear(&meta->by_id, NULL);
	pm_tracing_clear(&meta->tracing);
	*meta = (struct pm_meta){};
}
