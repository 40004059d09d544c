// SPDX-License-Identifier: MIT
/* What the decoder makes of a buffered printf mark is what libc would have made at once. */
#include <fenv.h>
#include <math.h>
#include <perfmark.h>

#include "decode/marks/types.h"
#include "kselftest_harness.h"
#include "lib/thread.h"

#pragma GCC diagnostic ignored "-Wformat"
#pragma GCC diagnostic ignored "-Wformat-truncation"

#define ONE_OF(array) (array)[rand_r(&seed) % ARRAY_SIZE(array)]

static union {
	struct perfmark_buffer buffer;
	char bytes[8192];
} memory;
static char text[PERFMARK_MAX_PAYLOAD], expected[PERFMARK_MAX_PAYLOAD];
static unsigned int seed = 1;

static struct perfmark_mark expand(const void *payload, size_t size)
{
	struct perfmark_mark mark = { .type = PERFMARK_TYPE_FORMAT, .data = payload, .size = size };

	pm_format_expand(&mark, text);
	return mark;
}

/* Returns 1 if it was deferred and is right, 0 if it was not deferred, and -1 if it is wrong. */
static int defers(const char *format, ...)
{
	const struct perfmark_slot *slot = (void *)memory.buffer.slots;
	struct perfmark_mark mark;
	va_list args;
	int size;

	memory.buffer = (struct perfmark_buffer) { .mode = PERFMARK_MODE_BUFFER, .capacity = 8000 };
	perfmark_thread()->buffer = &memory.buffer;
	va_start(args, format);
	perfmark_do_vprintf(format, args);
	va_end(args);
	perfmark_this_thread.buffer = NULL;
	if (!memory.buffer.head || slot->type != PERFMARK_TYPE_FORMAT)
		return 0;

	va_start(args, format);
	size = vsnprintf(expected, sizeof(expected), format, args) + 1;
	va_end(args);
	mark = expand(slot->data, slot->size);
	return mark.type == PERFMARK_TYPE_TEXT && mark.size == (size_t)size &&
	       !memcmp(mark.data, expected, size) ? 1 : -1;
}

static char *add_conversion(char *at, const char *letters)
{
	static const char *const flags[] = { "", "", "-", "+", " ", "#", "0", "-+ #0", "0+" };
	static const char *const widths[] = { "", "", "1", "7", "40", "999" };
	static const char *const precisions[] = { "", "", ".", ".0", ".2", ".17", ".300" };
	static const char *const between[] = { "", " ", "%%", "took ", "\xc3\xa9\n" };

	at += sprintf(at, "%s%%%s", ONE_OF(between), ONE_OF(flags));
	at += sprintf(at, "%s", ONE_OF(widths));
	return at + sprintf(at, "%s%s", ONE_OF(precisions), letters);
}

TEST(seeded_formats_give_libcs_text)
{
	static const char *const ints[] = { "d", "i", "u", "x", "X", "o", "c", "hd", "hhd", "hhx" };
	static const char *const longs[] = { "ld", "lu", "llx", "lli", "zu", "zd", "jd", "to", "p" };
	static const char *const floats[] = { "f", "F", "e", "E", "g", "G", "a", "A", "lf" };
	static const char *const strings[] = { "", "a", "100%d", "\xff\xfe", "a rather longer string" };
	const double specials[] = { 0, -0.0, 0.5, 2.675, 1e308, 5e-324, INFINITY, NAN, -NAN };

	/* One buffer holds each format in turn. */
	for (int i = 0; i < 20000; i++) {
		uint64_t bits = (uint64_t)rand_r(&seed) << 33 ^ (uint64_t)rand_r(&seed) << i % 24;
		double real = ONE_OF(specials);
		char format[200], *at = format;

		if (i % 2)
			memcpy(&real, &bits, sizeof(real));
		at = add_conversion(at, ONE_OF(ints));
		at = add_conversion(at, "s");
		at = add_conversion(at, ONE_OF(floats));
		at = add_conversion(at, ONE_OF(longs));
		strcpy(at, " %*.*s %*.*f");
		ASSERT_EQ(1, defers(format, (int)(bits >> i % 64), ONE_OF(strings), real,
				    bits >> i % 65 % 64, i % 41 - 20, i % 9 - 2, "precise",
				    i % 21 - 10, i % 7 - 1, real))
			TH_LOG("%s", format);
	}
}

TEST(a_string_with_a_precision_needs_no_nul)
{
	/* NOLINTNEXTLINE(bugprone-not-null-terminated-result): that is the point */
	char *three = memcpy(malloc(3), "abc", 3);

	EXPECT_EQ(1, defers("%.3s %.*s %s", three, 3, three, "and a longer one"));
	EXPECT_EQ(1, defers("%.*s", 100000, "short"));
	EXPECT_EQ(1, defers(""));
	free(three);
}

TEST(what_depends_on_the_program_is_formatted_at_once)
{
	static char longer[600] = { [0 ... 598] = 'x' };
	int count;

	EXPECT_EQ(0, defers("%m"));
	EXPECT_EQ(0, defers("%'d", 1000000));
	EXPECT_EQ(0, defers("%ls", L"wide"));
	EXPECT_EQ(0, defers("%lc", L'w'));
	EXPECT_EQ(0, defers("%Lf", 1.0L));
	EXPECT_EQ(0, defers("%llf", 1.0L));
	EXPECT_EQ(0, defers("%2$d %1$d", 1, 2));
	EXPECT_EQ(0, defers("%n", &count));
	EXPECT_EQ(0, defers("%s", NULL));
	EXPECT_EQ(0, defers("%s", longer));
	EXPECT_EQ(0, defers("%40000d", 1));
	EXPECT_EQ(0, defers("%*d", 40000, 1));
	EXPECT_EQ(0, defers("%.*f", 40000, 1.0));
	EXPECT_EQ(0, defers("100%"));
	fesetround(FE_UPWARD);
	EXPECT_EQ(0, defers("%.1f", 0.01));
	EXPECT_EQ(1, defers("%d", 1));
}

TEST(the_readers_own_rounding_changes_nothing)
{
	struct __attribute__((packed)) { char format[5]; double value; } payload = { "%.1f", 0.01 };

	fesetround(FE_UPWARD);
	EXPECT_STREQ("0.0", expand(&payload, sizeof(payload)).data);
	EXPECT_EQ(FE_UPWARD, fegetround());
}

#define REFUSES(payload) (expand(payload, sizeof(payload) - 1).type == PERFMARK_TYPE_FORMAT)

TEST(a_hostile_format_is_left_as_it_is)
{
	EXPECT_TRUE(REFUSES("no NUL"));
	EXPECT_TRUE(REFUSES("%n\0" "12345678"));
	EXPECT_TRUE(REFUSES("%s\0no NUL"));
	EXPECT_TRUE(REFUSES("%d\0" "1234"));
	EXPECT_TRUE(REFUSES("%d\0" "123456789"));
	EXPECT_TRUE(REFUSES("%*d\0" "\0\0\0\x80\0\0\0\0" "12345678"));
	EXPECT_TRUE(REFUSES("%.*f\0" "\xff\xff\xff\x7f\0\0\0\0" "12345678"));
	EXPECT_FALSE(REFUSES("%d\0" "12345678"));
}

TEST_HARNESS_MAIN
