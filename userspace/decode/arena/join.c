// SPDX-License-Identifier: MIT
#include "decode/marks/reader.h"
#include "decode/perfdata/compose.h"
#include "decode/perfdata/writer.h"
#include "join.h"

struct join {
	struct perfmark_reader *perfs;
	pm_join_source *source;
	void *context;
	/* The next of those, while ->has_next. */
	struct pm_record next;
	int has_next;
	struct pm_event *stand_in;
	struct strbuf composed;
	struct pm_writer writer;
};

static void advance(struct join *join)
{
	join->has_next = join->source(join->context, &join->next);
}

/* From a pipe, the events are known only once its first record has been read. */
static int find_stand_in(struct join *join, struct pm_error *error)
{
	join->stand_in = join->stand_in ?: pm_meta_stand_in(pm_reader_facts(join->perfs).meta);
	return join->stand_in ? 0 : pm_fail(error, -EBADMSG, "perf has left out their event");
}

static int add_marks_before(struct join *join, uint64_t time, struct pm_error *error)
{
	int err = find_stand_in(join, error);

	for (; !err && join->has_next > 0 && join->next.time < time; advance(join)) {
		struct pm_record record = join->next;

		err = pm_record_move(&record, join->stand_in, &join->composed);
		if (!err)
			err = pm_writer_add(&join->writer, &record, 0);
	}
	return err ?: join->has_next < 0 ? join->has_next : 0;
}

static int write_all(struct join *join, int fd, struct pm_error *error)
{
	int err = pm_writer_start(&join->writer, pm_reader_facts(join->perfs).file, fd);
	struct pm_item item;
	int result = 0;

	advance(join);
	while (!err && (result = pm_reader_next(join->perfs, &item)) > 0) {
		/* A sample comes once with each mark that it has, and moves to the last. */
		bool moves = item.mark && item.mark->source == PERFMARK_SOURCE_BUFFER;
		uint64_t time = moves ? item.mark->time_ns : item.record->time;

		if (item.mark && item.batch->nr_left)
			continue;
		err = add_marks_before(join, time, error);
		if (!err)
			err = pm_writer_add(&join->writer, item.record, moves ? time : 0);
	}
	if (!err && result < 0)
		err = pm_fail(error, result, "%s", perfmark_reader_error(join->perfs));
	if (!err)
		err = add_marks_before(join, UINT64_MAX, error);
	return pm_writer_finish(&join->writer) ?: err;
}

int pm_join(const char *path, pm_join_source *source, void *context, int fd, struct pm_error *error)
{
	struct join *join = calloc(1, sizeof(*join));
	int err;

	if (!join)
		return pm_fail(error, -ENOMEM, "%s", strerror(ENOMEM));
	error->text[0] = '\0';
	join->source = source;
	join->context = context;
	join->perfs = perfmark_reader_new();
	err = perfmark_reader_open(join->perfs, path, PM_READ_RECORDS | PERFMARK_READ_ALL);
	if (err)
		pm_error_set(error, "%s", perfmark_reader_error(join->perfs));
	else
		err = write_all(join, fd, error);
	if (err && !error->text[0])
		pm_error_set(error, "%s", strerror(-err));

	perfmark_reader_free(join->perfs);
	free(join->composed.at);
	free(join);
	return err;
}

static int next_in_file(void *file, struct pm_record *record)
{
	int result;

	do
		result = pm_file_next(file, record);
	while (result > 0 && (record->is_damaged || !record->event));
	return result;
}

int pm_join_marks(const char *path, int marks_fd, int fd, struct pm_error *error)
{
	struct pm_file *marks = NULL;
	int err = lseek(marks_fd, 0, SEEK_SET) < 0 ? pm_fail(error, -errno, "%m") :
						     pm_file_open_fd(marks_fd, 0, error, &marks);

	if (!err)
		err = pm_join(path, next_in_file, marks, fd, error);
	pm_file_close(marks);
	return err;
}
