// SPDX-License-Identifier: MIT
/* The record layer: every form of perf.data, whole, cut off and hostile. */
#include <byteswap.h>
#include <errno.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "decode/perfdata/file.h"
#include "kselftest_harness.h"
#include "synth.h"

#define NR_SAMPLES 5000

static struct pm_error error;

/* Sample N has time N + 1, and N % 97 bytes of raw data that are each N. */
static int numbered_samples(struct synth_options options, int count)
{
	struct synth *synth = synth_new(options);
	uint8_t raw[97];

	synth_event(synth, "first", (struct perf_event_attr){ .config = 1 });
	synth_event(synth, "second", (struct perf_event_attr){ .config = 2 });
	for (int i = 0; i < count; i++) {
		memset(raw, i, sizeof(raw));
		synth_sample(synth, (struct synth_sample){
			.event = i % 2, .time = i + 1, .raw = raw, .raw_size = i % sizeof(raw) });
		if (i % 500 == 9)
			synth_round(synth);
	}
	return synth_finish(synth);
}

/* Returns how many there are, an errno, or -EILSEQ for one that is wrong. */
static int read_numbered(struct pm_file *file)
{
	struct pm_record record;
	int count = 0, result;

	while ((result = pm_file_next(file, &record)) > 0) {
		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		if (record.time != count + 1U || record.event->attr.config != 1U + count % 2)
			return -EILSEQ;
		for (int i = 0; i < count % 97; i++)
			if (((const uint8_t *)record.sample.raw)[i] != (uint8_t)count)
				return -EILSEQ;
		count++;
	}
	return result ?: count;
}

static int open_and_read(int fd)
{
	struct pm_file *file = NULL;
	int result = pm_file_open_fd(fd, 0, &error, &file) ?: read_numbered(file);

	pm_file_close(file);
	return result;
}

static int through_pipe(int fd)
{
	int ends[2];

	if (pipe(ends))
		return -1;
	if (!fork()) {
		close(ends[0]);
		while (sendfile(ends[1], fd, NULL, 777) > 0)
			;
		_exit(0);
	}
	close(ends[1]);
	return ends[0];
}

FIXTURE(form) {
	struct pm_file *file;
};

FIXTURE_VARIANT(form) {
	struct synth_options options;
};

FIXTURE_VARIANT_ADD(form, file) { {} };
FIXTURE_VARIANT_ADD(form, pipe) { { .pipe_mode = true } };
FIXTURE_VARIANT_ADD(form, zstd) { { .compress = PM_RECORD_COMPRESSED } };
FIXTURE_VARIANT_ADD(form, zstd2_pipe) { { .pipe_mode = true, .compress = PM_RECORD_COMPRESSED2 } };
FIXTURE_VARIANT_ADD(form, short_attr) { { .attr_size = PERF_ATTR_SIZE_VER0 } };
FIXTURE_VARIANT_ADD(form, long_attr) { { .attr_size = 400 } };
FIXTURE_VARIANT_ADD(form, long_attr_pipe) { { .pipe_mode = true, .attr_size = 400 } };

FIXTURE_SETUP(form)
{
}

FIXTURE_TEARDOWN(form)
{
	pm_file_close(self->file);
}

TEST_F(form, gives_every_sample_on_each_pass)
{
	int fd = through_pipe(numbered_samples(variant->options, NR_SAMPLES));

	ASSERT_EQ(0, pm_file_open_fd(fd, PM_FILE_REWINDABLE, &error, &self->file));
	for (int pass = 0; pass < 2; pass++) {
		EXPECT_EQ(NR_SAMPLES, read_numbered(self->file));
		ASSERT_EQ(2, self->file->meta.nr_events);
		EXPECT_STREQ("second", self->file->meta.events[1]->name);
		EXPECT_EQ(NR_SAMPLES / 2, self->file->meta.events[1]->samples);
		EXPECT_FALSE(self->file->is_cut_off);
		EXPECT_EQ(100, pm_file_percent(self->file));
		EXPECT_EQ(0, pm_file_rewind(self->file));
	}
}

TEST_F(form, is_read_from_a_pipe)
{
	EXPECT_EQ(NR_SAMPLES,
		  open_and_read(through_pipe(numbered_samples(variant->options, NR_SAMPLES))));
}

TEST_F(form, cut_at_any_byte_gives_the_whole_records_before_it)
{
	int fd = numbered_samples(variant->options, 20), previous = 20;
	struct stat status;

	ASSERT_EQ(0, fstat(fd, &status));
	for (off_t size = status.st_size; size >= 0; size -= 3) {
		int count;

		ASSERT_EQ(0, ftruncate(fd, size));
		count = open_and_read(fd);
		if (count < 0) {
			ASSERT_EQ(-EBADMSG, count);
			count = 0;
		}
		ASSERT_LE(count, previous);
		/* zstd gives up a block at a time, and there are two. */
		ASSERT_GE(count, previous - (variant->options.compress ? 10 : 1));
		previous = count;
	}
	EXPECT_EQ(0, previous);
}

TEST(killed_perf_leaves_all_its_records)
{
	int fd = numbered_samples((struct synth_options){ .killed = true }, NR_SAMPLES);
	struct pm_file *file;
	struct stat status;

	ASSERT_EQ(0, pm_file_open_fd(fd, 0, &error, &file));
	EXPECT_EQ(NR_SAMPLES, read_numbered(file));
	EXPECT_TRUE(file->is_cut_off);
	pm_file_close(file);

	ASSERT_EQ(0, fstat(fd, &status));
	ASSERT_EQ(0, ftruncate(fd, status.st_size + 4096));
	EXPECT_EQ(NR_SAMPLES, open_and_read(fd));
}

TEST(any_sample_type_is_parsed)
{
	static const uint64_t callchain[] = { PERF_CONTEXT_USER, 0x1234 }, counters[] = { 70, 71 };
	uint64_t seed = 1;

	for (int i = 0; i < 500; i++) {
		struct synth *synth = synth_new((struct synth_options){});
		uint64_t type = synth_random(&seed) | PERF_SAMPLE_RAW;
		uint64_t format = synth_random(&seed) % 32;
		bool group = format & PERF_FORMAT_GROUP;
		struct synth_sample sample = {
			.time = 9, .pid = 5, .tid = 6, .cpu = 3, .ip = 0x10, .period = 77,
			.callchain = callchain, .nr_callchain = 2,
			.counters = counters, .nr_counters = 2, .raw = "raw", .raw_size = 4,
		};
		struct pm_record record;
		struct pm_file *file;
		int fd;

		for (int n = type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER) ? 2 : 1; n; n--)
			sample.event = synth_event(synth, "event", (struct perf_event_attr){
				.sample_type = type, .read_format = format, .sample_period = 4 });
		synth_sample(synth, sample);
		synth_comm(synth, "name", sample);
		fd = synth_finish(synth);
		ASSERT_EQ(0, pm_file_open_fd(fd, 0, &error, &file));
		for (int n = 0; n < 2; n++) {
			ASSERT_EQ(1, pm_file_next(file, &record));
			ASSERT_FALSE(record.is_damaged);
			EXPECT_EQ(sample.event, (int)record.event->index);
			EXPECT_EQ(type & PERF_SAMPLE_TIME ? 9 : 0, (int)record.time);
			EXPECT_EQ(type & PERF_SAMPLE_TID ? 6 : PM_UNKNOWN, record.tid);
			EXPECT_EQ(type & PERF_SAMPLE_CPU ? 3 : PM_UNKNOWN, record.cpu);
			if (n)
				break;
			EXPECT_EQ(type & PERF_SAMPLE_PERIOD ? 77 : 4, (int)record.sample.period);
			EXPECT_STREQ("raw", record.sample.raw);
			if (type & PERF_SAMPLE_CALLCHAIN)
				EXPECT_EQ(0x1234, record.sample.callchain[1]);
			if (!(type & PERF_SAMPLE_READ))
				continue;
			ASSERT_EQ(1U + group, record.sample.nr_counters);
			EXPECT_EQ(counters[group], pm_sample_counter(&record, group).value);
			EXPECT_EQ(format & PERF_FORMAT_ID ? SYNTH_FIRST_ID + group : 0,
				  (int)pm_sample_counter(&record, group).id);
		}
		EXPECT_STREQ("name", record.comm.name);
		pm_file_close(file);
		close(fd);
	}
}

TEST(tracepoint_fields_are_found_by_name)
{
	static const char format[] =
		"name: nap\nID: 42\nformat:\n"
		"\tfield:char comm[4];\toffset:0;\tsize:4;\tsigned:0;\n"
		"\tfield:short prio;\toffset:4;\tsize:2;\tsigned:1;\n"
		"\tfield:__data_loc char[] why;\toffset:8;\tsize:4;\tsigned:0;\n"
		"\tfield:long far;\toffset:800;\tsize:8;\tsigned:1;\n";
	struct {
		char comm[4];
		int16_t prio, unused;
		uint32_t why;
		char text[8];
	} raw = { "cat", -2, 0, 6 << 16 | 12, "tired" };

	for (int pipe_mode = 0; pipe_mode < 2; pipe_mode++) {
		struct synth *synth = synth_new((struct synth_options){ .pipe_mode = pipe_mode });
		const struct pm_tracepoint *nap;
		struct pm_record record;
		struct pm_file *file;
		struct pm_bytes bytes;
		uint64_t value;

		synth_event(synth, "test:nap",
			    (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT, .config = 42 });
		synth_tracepoint_format(synth, "test", format);
		synth_sample(synth, (struct synth_sample){ .raw = &raw, .raw_size = sizeof(raw) });
		ASSERT_EQ(0, pm_file_open_fd(synth_finish(synth), 0, &error, &file));
		do {
			ASSERT_EQ(1, pm_file_next(file, &record));
		} while (record.type != PERF_RECORD_SAMPLE);
		nap = record.event->tracepoint;
		bytes = pm_sample_raw(&record);
		ASSERT_NE(NULL, nap);
		EXPECT_STREQ("test:nap", nap->name);
		EXPECT_STREQ("cat",
			     (char *)pm_field_bytes(pm_tracepoint_field(nap, "comm"), bytes).at);
		EXPECT_STREQ("tired",
			     (char *)pm_field_bytes(pm_tracepoint_field(nap, "why"), bytes).at);
		EXPECT_TRUE(pm_field_integer(pm_tracepoint_field(nap, "prio"), bytes, &value));
		EXPECT_EQ(-2, (int64_t)value);
		EXPECT_FALSE(pm_field_integer(pm_tracepoint_field(nap, "far"), bytes, &value));
		EXPECT_FALSE(pm_field_integer(pm_tracepoint_field(nap, "none"), bytes, &value));
		pm_file_close(file);
	}
}

TEST(switch_and_task_records_are_taken_apart)
{
	struct synth *synth = synth_new((struct synth_options){});
	const int32_t ids[6] = { 10, 11, 12, 13 };
	const struct synth_sample trailer = { .time = 5, .tid = 7 };
	struct pm_record record;
	struct pm_file *file;

	synth_event(synth, "event", (struct perf_event_attr){});
	synth_record(synth, PERF_RECORD_SWITCH, 0, NULL, 0, trailer);
	synth_record(synth, PERF_RECORD_SWITCH_CPU_WIDE,
		     PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
		     ids, 8, trailer);
	synth_record(synth, PERF_RECORD_EXIT, 0, ids, sizeof(ids), trailer);
	ASSERT_EQ(0, pm_file_open_fd(synth_finish(synth), 0, &error, &file));
	for (int is_wide = 0; is_wide < 2; is_wide++) {
		ASSERT_EQ(1, pm_file_next(file, &record));
		EXPECT_EQ(7, record.tid);
		EXPECT_EQ(is_wide, record.context_switch.is_out);
		EXPECT_EQ(is_wide, record.context_switch.is_preempted);
	}
	ASSERT_EQ(1, pm_file_next(file, &record));
	EXPECT_EQ(11, record.task.parent_pid);
	EXPECT_EQ(12, record.task.tid);
	pm_file_close(file);
}

TEST(bytes_behind_a_record_are_given_or_skipped)
{
	static char trace[3 * PM_WINDOW_SIZE + 8];
	const struct {
		struct perf_event_header header;
		uint64_t size;
	} head = { { PM_RECORD_AUXTRACE, 0, sizeof(head) }, sizeof(trace) };
	struct synth *synth = synth_new((struct synth_options){});
	struct pm_record record;
	struct pm_file *file;
	const void *piece;
	size_t total = 0;
	int size;

	for (size_t i = 0; i < sizeof(trace); i++)
		trace[i] = (char)(i % 251);
	synth_event(synth, "event", (struct perf_event_attr){ .config = 1 });
	for (int i = 0; i < 2; i++) {
		synth_bytes(synth, &head, sizeof(head));
		synth_bytes(synth, trace, sizeof(trace));
	}
	synth_sample(synth, (struct synth_sample){ .time = 1 });
	ASSERT_EQ(0, pm_file_open_fd(synth_finish(synth), 0, &error, &file));
	ASSERT_EQ(1, pm_file_next(file, &record));
	for (; (size = pm_file_next_tail(file, &piece)) > 0; total += size)
		ASSERT_EQ(0, memcmp(trace + total, piece, size));
	EXPECT_EQ(sizeof(trace), total);
	EXPECT_EQ(1, read_numbered(file));
	pm_file_close(file);
}

#define HEADER(field) offsetof(struct pm_file_header, field)

TEST(absurd_header_is_refused_with_its_cause)
{
	const struct {
		size_t offset;
		uint64_t value;
		const char *cause;
	} cases[] = {
		{ HEADER(magic), bswap_64(PM_FILE_MAGIC), "other byte order" },
		{ HEADER(magic), 0x8b1f, "gzip" },
		{ HEADER(magic), 1, "not a perf.data" },
		{ HEADER(size), 17, "claims a size of 17" },
		{ HEADER(attr_size), 0, "0 bytes for each event" },
		{ HEADER(attr_size), 1ULL << 40, "bytes for each event" },
		{ HEADER(attrs.size), UINT64_MAX, "list of events" },
		{ HEADER(attrs.offset), UINT64_MAX - 8, "list of events" },
		{ HEADER(data.offset), 1ULL << 63, "records lie outside" },
		{ sizeof(struct pm_file_header) + 16 + sizeof(struct perf_event_attr) + 8,
		  1ULL << 62, "ids lie outside" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int fd = numbered_samples((struct synth_options){}, 3);

		ASSERT_EQ(8, pwrite(fd, &cases[i].value, 8, cases[i].offset));
		EXPECT_GT(0, open_and_read(fd));
		EXPECT_NE(NULL, strstr(error.text, cases[i].cause))
			TH_LOG("case %zu: %s", i, error.text);
	}
}

TEST(record_of_no_size_is_refused)
{
	static const char zeros[16];
	struct synth *synth = synth_new((struct synth_options){});

	synth_event(synth, "event", (struct perf_event_attr){});
	synth_bytes(synth, zeros, sizeof(zeros));
	EXPECT_EQ(-EBADMSG, open_and_read(synth_finish(synth)));
	EXPECT_NE(NULL, strstr(error.text, "damaged near byte"));
}

TEST(compression_bomb_is_refused)
{
	/* A frame of run-length blocks: four bytes that each stand for 128 KB of 0x08. */
	static const uint8_t frame[] = { 0x28, 0xb5, 0x2f, 0xfd, 0, 0x38 };
	static const uint8_t block[] = { 0x02, 0x00, 0x10, 0x08 };
	struct perf_event_header header = { PM_RECORD_COMPRESSED, 0, 8 + 6 + 16000 * 4 };
	struct synth *synth = synth_new((struct synth_options){});

	synth_event(synth, "event", (struct perf_event_attr){});
	synth_bytes(synth, &header, sizeof(header));
	synth_bytes(synth, frame, sizeof(frame));
	for (int i = 0; i < 16000; i++)
		synth_bytes(synth, block, sizeof(block));
	EXPECT_EQ(-EFBIG, open_and_read(synth_finish(synth)));
}

TEST_HARNESS_MAIN
