// SPDX-License-Identifier: MIT
/* What payloads mean, and how the command prints them. */
#include <errno.h>
#include <perfmark/types.h>

#include "decode/marks/reader.h"
#include "kselftest_harness.h"
#include "synth_marks.h"

#define PAYLOAD(type, bytes) { 1, type, bytes, sizeof(bytes) - 1 }
#define TEXT(text) PAYLOAD(PERFMARK_TYPE_TEXT, text "\0")
/* The tests run on little-endian machines. */
#define U32(byte) byte "\0\0\0"
#define U64(byte) U32(byte) "\0\0\0\0"
#define MINUS_ONE "\xff\xff\xff\xff\xff\xff\xff\xff"

struct example {
	struct synth_mark mark;
	/* What follows the thread in text, and the weight in JSON. */
	const char *text;
	const char *json;
};

static int record(const struct example *examples, size_t count)
{
	struct synth *synth = synth_new((struct synth_options){});

	synth_mark_event(synth, false);
	for (size_t i = 0; i < count; i++)
		synth_batch(synth, (struct synth_batch){
			.head = { .tid = 7, .seq = i },
			.marks = &examples[i].mark, .nr_marks = 1 });
	return synth_finish(synth);
}

static FILE *decode(int fd, const char *format)
{
	int ends[2];

	if (pipe(ends))
		return NULL;
	if (!fork()) {
		dup2(fd, STDIN_FILENO);
		dup2(ends[1], STDOUT_FILENO);
		execlp("perfmark", "perfmark", "decode", "-i", "-", "--format", format, NULL);
		_exit(1);
	}
	close(ends[1]);
	return fdopen(ends[0], "r");
}

static void check(struct __test_metadata *_metadata, const struct example *examples, size_t count)
{
	for (int json = 0; json < 2; json++) {
		FILE *output = decode(record(examples, count), json ? "json" : "text");
		const char *marker = json ? "\"weight\":1," : "0.000001001 - 7/7 ";
		char line[1024];

		ASSERT_NE(NULL, output);
		for (size_t i = 0; i < count; i++) {
			const char *expected = json ? examples[i].json : examples[i].text;

			ASSERT_NE(NULL, fgets(line, sizeof(line), output));
			ASSERT_NE(NULL, strstr(line, marker));
			line[strlen(line) - 1 - json] = '\0';
			if (expected)
				EXPECT_STREQ(expected, strstr(line, marker) + strlen(marker));
		}
		EXPECT_EQ(NULL, fgets(line, sizeof(line), output));
		fclose(output);
	}
}

TEST(each_well_known_type_is_parsed)
{
	static const struct example examples[] = {
		{ TEXT("hello"), "text hello", "\"kind\":\"text\",\"text\":\"hello\"" },
		{ TEXT(""), "text ", "\"kind\":\"text\",\"text\":\"\"" },
		{ PAYLOAD(PERFMARK_TYPE_BEGIN, U32("\5") U32("\2") "draw"), "begin draw",
		  "\"kind\":\"begin\",\"name\":\"draw\",\"id\":\"5\",\"depth\":2" },
		{ PAYLOAD(PERFMARK_TYPE_END, U32("\5")), "end draw duration_ns=0",
		  "\"kind\":\"end\",\"name\":\"draw\",\"id\":\"5\",\"duration_ns\":0" },
		{ PAYLOAD(PERFMARK_TYPE_ARG_INT, U32("\5") U32("\1") "n" MINUS_ONE), "arg_int n=-1",
		  "\"kind\":\"arg_int\",\"name\":\"n\",\"id\":\"5\",\"value\":-1" },
		{ PAYLOAD(PERFMARK_TYPE_ARG_STR, U32("\5") U32("\3") "url/x"), "arg_str url=/x",
		  "\"kind\":\"arg_str\",\"name\":\"url\",\"text\":\"/x\",\"id\":\"5\"" },
		{ PAYLOAD(PERFMARK_TYPE_ASYNC_BEGIN, MINUS_ONE "job"),
		  "async_begin job id=18446744073709551615",
		  "\"kind\":\"async_begin\",\"name\":\"job\",\"id\":\"18446744073709551615\"" },
		{ PAYLOAD(PERFMARK_TYPE_ASYNC_END, U64("\11") "job"), "async_end job id=9", NULL },
		{ PAYLOAD(PERFMARK_TYPE_ASYNC_ENTER, U64("\11") "job"),
		  "async_enter job id=9", NULL },
		{ PAYLOAD(PERFMARK_TYPE_ASYNC_LEAVE, ""), "async_leave",
		  "\"kind\":\"async_leave\"" },
		{ PAYLOAD(PERFMARK_TYPE_COUNTER, "\0\0\0\0\0\0\0\x80n"),
		  "counter n=-9223372036854775808", NULL },
	};

	check(_metadata, examples, ARRAY_SIZE(examples));
}

TEST(unknown_and_malformed_payloads_print_as_hex)
{
	static const struct example examples[] = {
		{ PAYLOAD(4000000000, "\x00\xfe"), "data type=0xee6b2800 00fe",
		  "\"kind\":\"data\",\"data\":\"00fe\"" },
		{ PAYLOAD(200, ""), "data type=0xc8", "\"kind\":\"data\",\"data\":\"\"" },
		{ PAYLOAD(PERFMARK_TYPE_TEXT, "ab"), "data type=0x0 6162 [malformed]",
		  "\"kind\":\"data\",\"data\":\"6162\",\"malformed\":true" },
		{ PAYLOAD(PERFMARK_TYPE_TEXT, ""), "data type=0x0 [malformed]", NULL },
		{ PAYLOAD(PERFMARK_TYPE_BEGIN, "a"), "data type=0x1 61 [malformed]", NULL },
		{ PAYLOAD(PERFMARK_TYPE_ARG_STR, MINUS_ONE),
		  "data type=0x4 ffffffffffffffff [malformed]", NULL },
	};

	check(_metadata, examples, ARRAY_SIZE(examples));
}

TEST(atrace_text_becomes_spans_counters_and_instants)
{
	static const struct example examples[] = {
		{ TEXT("B|594|draw|all"), "begin draw|all",
		  "\"kind\":\"begin\",\"name\":\"draw|all\",\"text\":\"B|594|draw|all\",\"id\":\"0\"" },
		{ TEXT("E"), "end draw|all duration_ns=0", NULL },
		{ TEXT("E|594"), "end", NULL },
		{ TEXT("E|594|draw\n"), "end", NULL },
		{ TEXT("C|594|depth|-3\r\n"), "counter depth=-3", NULL },
		{ TEXT("S|594|load|12"), "async_begin load id=12", NULL },
		{ TEXT("F|594|load|12"), "async_end load id=12 duration_ns=0", NULL },
		{ TEXT("I|594|vsync"), "instant vsync", NULL },
		{ TEXT("C|7|bytes|5|Blob"), "counter bytes=5", NULL },
		{ TEXT("S|7|a|2|job|1|cat"), "async_begin a|2|job id=1", NULL },
		{ TEXT("F|7|job|1|cat"), "async_end job id=1", NULL },
		{ TEXT("N|7|gpu|tick"), "instant tick track=gpu", NULL },
		{ TEXT("G|7|gpu|slice|9"), "async_begin slice id=9 track=gpu", NULL },
		{ TEXT("H|7|gpu|9"), "async_end slice id=9 track=gpu duration_ns=0", NULL },
		{ TEXT("H|7|gpu|slice|9"), "async_end slice id=9 track=gpu", NULL },
		{ TEXT("N|7|gpu"), "text N|7|gpu", NULL },
		{ TEXT("B|x|draw"), "text B|x|draw", NULL },
		{ TEXT("B|594"), "text B|594", NULL },
		{ TEXT("C|594|depth"), "text C|594|depth", NULL },
		{ TEXT("C|1|n|9223372036854775808"), "text C|1|n|9223372036854775808", NULL },
		{ TEXT("End"), "text End", NULL },
	};

	check(_metadata, examples, ARRAY_SIZE(examples));
}

TEST(text_stays_text_on_a_terminal_and_in_json)
{
	static const struct example examples[] = {
		{ TEXT("\"a\\b\"\n\t\033[2J\x7f\0z"), "text \"a\\b\"\\n\\t\\x1b[2J\\x7f\\x00z",
		  "\"kind\":\"text\",\"text\":\"\\\"a\\\\b\\\"\\n\\t\\u001b[2J\\u007f\\u0000z\"" },
		{ TEXT("\u00e9\U0001f600"), "text \u00e9\U0001f600",
		  "\"kind\":\"text\",\"text\":\"\u00e9\U0001f600\"" },
		{ TEXT("\xc2\x9b\xe2\x80\xa8"), "text \\u009b\\u2028", NULL },
		{ TEXT("\xc0\xaf\xed\xa0\x80\xf4\x90\x80\x80"),
		  "text \\xc0\\xaf\\xed\\xa0\\x80\\xf4\\x90\\x80\\x80", NULL },
		{ TEXT("a\xe2\x82"), "text a\\xe2\\x82",
		  "\"kind\":\"text\",\"text\":\"a\\ufffd\\ufffd\",\"data\":\"61e28200\"" },
	};

	check(_metadata, examples, ARRAY_SIZE(examples));
}

static int parse_gauge(struct perfmark_mark *mark, void *name)
{
	mark->kind = PERFMARK_KIND_COUNTER;
	mark->name = name;
	mark->name_size = strlen(name);
	mark->value = mark->size ? *(const uint8_t *)mark->data : 0;
	return mark->size == 1 ? 0 : -EINVAL;
}

TEST(program_can_parse_its_own_type_but_not_pose_as_the_module)
{
	static const struct perfmark_snapshot snapshot;
	static const struct example examples[] = {
		{ PAYLOAD(0x1000, "*"), NULL, NULL },
		{ PAYLOAD(0x1000, "**"), NULL, NULL },
		{ { 1, PERFMARK_TYPE_SNAPSHOT, &snapshot, sizeof(snapshot) }, NULL, NULL },
	};
	struct perfmark_reader *reader = perfmark_reader_new();
	const struct perfmark_mark *mark;
	char name[] = "gauge";

	EXPECT_EQ(-EINVAL, perfmark_reader_add_parser(reader, 255, parse_gauge, name));
	ASSERT_EQ(0, perfmark_reader_add_parser(reader, 0x1000, parse_gauge, name));
	EXPECT_EQ(-EEXIST, perfmark_reader_add_parser(reader, 0x1000, parse_gauge, name));
	ASSERT_EQ(0, perfmark_reader_open(reader,
					  synth_path(record(examples, ARRAY_SIZE(examples))), 0));
	ASSERT_EQ(1, perfmark_reader_next(reader, &mark));
	EXPECT_STREQ("counter", perfmark_kind_name(mark->kind));
	EXPECT_EQ('*', mark->value);
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(1, perfmark_reader_next(reader, &mark));
		EXPECT_EQ(PERFMARK_KIND_DATA, mark->kind);
		EXPECT_EQ(NULL, mark->name);
		EXPECT_TRUE(mark->flags & PERFMARK_IS_MALFORMED);
	}
	perfmark_reader_free(reader);
}

TEST_HARNESS_MAIN
