// SPDX-License-Identifier: MIT
#include <poll.h>

#include "stream.h"

static void keep_perfs_record(void *context, const struct pm_record *record)
{
	struct pm_bytes body = pm_record_body(record->header);
	struct pm_stream *stream = context;
	const void *piece;
	uint64_t feature;
	int size;

	switch (record->type) {
	case PM_RECORD_FEATURE:
		feature = pm_take_u64(&body);
		if (feature < PM_FEATURE_KEPT && feature != PM_FEATURE_SAMPLE_TIME)
			strbuf_add(&stream->features[feature], (const char *)body.at, body.left);
		break;
	case PM_RECORD_TRACING_DATA:
		while ((size = pm_file_next_tail(stream->file, &piece)) > 0)
			strbuf_add(&stream->features[PM_FEATURE_TRACING_DATA], piece, size);
		break;
	case PM_RECORD_ATTR:
	case PM_RECORD_FINISHED_ROUND:
	case PM_RECORD_AUXTRACE_INFO ... PM_RECORD_AUXTRACE_ERROR:
		break;
	default:
		strbuf_add(&stream->records, (const char *)record->header, record->header->size);
	}
}

int pm_stream_open(struct pm_stream *stream, int fd, struct pm_error *error)
{
	int err = pm_file_open_fd(fd, 0, error, &stream->file);

	if (err)
		return err;
	stream->file->tap = keep_perfs_record;
	stream->file->tap_context = stream;
	return 0;
}

void pm_stream_close(struct pm_stream *stream)
{
	pm_file_close(stream->file);
	free(stream->records.at);
	for (size_t i = 0; i < ARRAY_SIZE(stream->features); i++)
		free(stream->features[i].at);
}

/* perf is quick to finish a record that it has begun, so that is worth the wait. */
bool pm_stream_next(struct pm_stream *stream, struct pm_record *record)
{
	struct pm_file *file = stream->file;
	int result;

	if (stream->has_ended || stream->is_after_round)
		return false;
	if (!pm_window_size(&file->input.window) &&
	    poll(&(struct pollfd){ file->fd, POLLIN, 0 }, 1, 0) <= 0) {
		stream->horizon = pm_max(stream->horizon, stream->promised);
		return false;
	}
	result = pm_file_next(file, record);
	if (result <= 0) {
		stream->has_ended = true;
		stream->failure = result;
		stream->horizon = pm_max(stream->last_time, stream->promised);
		return false;
	}
	stream->last_time = pm_max(stream->last_time, pm_record_live_time(record));
	if (record->type == PM_RECORD_FINISHED_ROUND) {
		stream->horizon = pm_max(stream->horizon, stream->round_time);
		stream->round_time = stream->last_time;
		stream->is_after_round = true;
	}
	return true;
}

void pm_stream_wait(struct pm_stream *stream, int ms)
{
	struct pollfd pipe = { .fd = stream->has_ended ? -1 : stream->file->fd, .events = POLLIN };

	if (!stream->is_after_round)
		poll(&pipe, 1, ms);
	stream->is_after_round = false;
}
