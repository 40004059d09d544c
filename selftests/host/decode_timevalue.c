// SPDX-License-Identifier: MIT
#include <errno.h>
#include <time.h>

#include "base/timevalue.h"
#include "kselftest_harness.h"

/* 2024-03-01T12:00:00Z */
#define NOON (1709294400 * NSEC_PER_SEC)
#define HOUR (3600 * NSEC_PER_SEC)

TEST(each_form_gives_exact_nanoseconds)
{
	static const struct {
		const char *text;
		struct pm_time_value value;
	} cases[] = {
		{ "12", { 12 * NSEC_PER_SEC, false, false } },
		{ ".5", { 500000000, false, false } },
		{ "-0.25", { -250000000, false, false } },
		{ "1709294400.123456789", { NOON + 123456789, false, false } },
		{ "0.0000000019", { 1, false, false } },
		{ "1500ns", { 1500, false, false } },
		{ "9223372036854775807ns", { INT64_MAX, false, false } },
		{ "7us", { 7000, false, false } },
		{ "1.5 ms", { 1500000, false, false } },
		{ "1.5h", { HOUR * 3 / 2, false, false } },
		{ "2024-03-01T12:00:00Z", { NOON, true, true } },
		{ "2024-03-01 12:00:00,25Z", { NOON + 250000000, true, true } },
		{ "2024-03-01T17:30:00+05:30", { NOON, true, true } },
		{ "2024-03-01 04:00:00 -0800", { NOON, true, true } },
		{ "2024-03-01T13:00+01", { NOON, true, true } },
		{ "2024/03/01 1:00:00 PM CET", { NOON, true, true } },
		{ "2024-03-01\u00a015:00:00 +03", { NOON, true, true } },
		{ "2024-03-01T14:00:00", { NOON, true, false } },
		{ "2024-03-01", { NOON - 14 * HOUR, true, false } },
	};

	setenv("TZ", "EET-2", 1);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct pm_time_value value;

		ASSERT_EQ(0, pm_time_parse(cases[i].text, &value))
			TH_LOG("%s", cases[i].text);
		EXPECT_EQ(cases[i].value.ns, value.ns);
		EXPECT_EQ(cases[i].value.is_date, value.is_date);
		EXPECT_EQ(cases[i].value.has_zone, value.has_zone);
	}
}

TEST(nonsense_is_told_from_overflow)
{
	static const char *const invalid[] = {
		"", "-", ".", "ms", "10 parsecs", "1e3", "1,5", "0x10", "2024-02-30", "2024-13-01",
		"2024-03-01T24:00", "2024-03-01T12", "2024-03-01T12:00:00+25", "2024-03-01x",
	};
	static const char *const too_large[] = {
		"9223372036854775808ns", "9223372037", "9999-01-01T00:00Z",
	};
	struct pm_time_value value;

	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++) {
		EXPECT_EQ(-EINVAL, pm_time_parse(invalid[i], &value))
			TH_LOG("%s", invalid[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(too_large); i++)
		EXPECT_EQ(-ERANGE, pm_time_parse(too_large[i], &value));
}

TEST(a_date_that_could_be_two_instants_is_refused)
{
	struct pm_time_value value;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	EXPECT_EQ(-EDOM, pm_time_parse("2025-10-26 02:30:00", &value));
	EXPECT_EQ(-EDOM, pm_time_parse("2025-10-26 12:00:00 IST", &value));
	EXPECT_EQ(0, pm_time_parse("2025-10-26 01:59:59", &value));
	EXPECT_EQ(0, pm_time_parse("2025-10-26 03:00:00", &value));
	EXPECT_EQ(0, pm_time_parse("2025-10-26 02:30:00 CEST", &value));
}

TEST_HARNESS_MAIN
