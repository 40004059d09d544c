// SPDX-License-Identifier: MIT
#include <arpa/inet.h>

#include "trigger/language/language.h"
#include "kselftest_harness.h"

static struct trigger_list list;
static struct trigger_error error;

static int parse(const char *text)
{
	memset(&list, 0, sizeof(list));
	return trigger_add(&list, TRIGGER_DURING, text, &error);
}

TEST(conditions_match_as_written)
{
	static const struct {
		const char *condition;
		bool holds;
	} cases[] = {
		{ "", true },
		{ "fd == 3", true }, { "3 != fd", false }, { "fd<3", false }, { "fd<=3", true },
		{ "fd > 2", true }, { "fd >= 4", false }, { "arg2 & 0100", true },
		{ "arg2 & 1", false },
		{ "arg1 == -100", true }, { "arg1 == 0xffffff9c", true },
		{ "ret == -ENOENT", true },
		{ "fd == 3 || fd == 4 && fd == 5", true },
		{ "(fd == 3 || fd == 4) && fd == 5", false },
		{ "!fd == 3", false }, { "!(fd == 4) && !!(ret < 0)", true },
		{ "path == \"/tmp/a b.db\"", true }, { "path ~ *.db", true },
		{ "path !~ '/tmp/*'", false },
		{ "path == '/tmp/a?b.[cd]b'", true }, { "path == '\\*.db'", false },
		{ "host == 10.1.2.3", true }, { "host == '10.1.2.3'", true },
		{ "host == 10.1.2.4", false },
		{ "host == ::ffff:10.1.2.3", true }, { "host == 10.0.0.0/15", true },
		{ "host == 10.0.0.0/16", false }, { "host == 0.0.0.0/0", true },
		{ "host == fe80::/10", false }, { "host != ::1", true },
		{ "\r\n\tport == 443\r\n", true },
	};
	struct trigger_call call = {
		.args = { 3, 0xffffff9c, 0102 }, .ret = -2, .present = ~0U, .fd = 3, .port = 443,
		.path = "/tmp/a b.db",
	};
	char text[128];

	inet_pton(AF_INET6, "::ffff:10.1.2.3", &call.host);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(text, sizeof(text), " syscall:write (%s) ", cases[i].condition);
		ASSERT_EQ(0, parse(text))
			TH_LOG("%s: %s", text, error.text);
		EXPECT_EQ(cases[i].holds, trigger_matches(list.at, &call, NULL))
			TH_LOG("%s", text);
	}
}

TEST(ipv6_block_matches_by_its_bits)
{
	struct trigger_call call = { .present = BIT(FIELD_HOST) };

	ASSERT_EQ(0, parse("lib:connect(host == fe80::/10)"));
	inet_pton(AF_INET6, "febf::1", &call.host);
	EXPECT_TRUE(trigger_matches(list.at, &call, NULL));
	inet_pton(AF_INET6, "fec0::1", &call.host);
	EXPECT_FALSE(trigger_matches(list.at, &call, NULL));
}

TEST(absent_field_is_neither_equal_nor_unequal)
{
	static const struct trigger_call call;

	ASSERT_EQ(0, parse("syscall:connect(port == 0 || port != 0 || host != ::1)"));
	EXPECT_FALSE(trigger_matches(list.at, &call, NULL));
}

TEST(socket_is_the_same_under_any_number)
{
	static const struct trigger_call start = { .present = ~0U, .fd = 3, .socket = 77 },
					 copy = { .present = ~0U, .fd = 9, .socket = 77 },
					 reused = { .present = ~0U, .fd = 3 };

	memset(&list, 0, sizeof(list));
	ASSERT_EQ(0, trigger_add(&list, TRIGGER_START, "syscall:connect", &error));
	ASSERT_EQ(0, trigger_add(&list, TRIGGER_STOP, "syscall:close(fd == start.fd)", &error));
	EXPECT_TRUE(trigger_matches(&list.at[1], &copy, &start));
	EXPECT_FALSE(trigger_matches(&list.at[1], &reused, &start));
}

TEST(file_is_split_from_a_cxx_name)
{
	ASSERT_EQ(0, parse("func:./lib/a.so:ns::f(std::string)"));
	EXPECT_STREQ("./lib/a.so", list.at->file);
	EXPECT_STREQ("ns::f(std::string)", list.at->name);
	ASSERT_EQ(0, parse("func:ns::f[abi:cxx11]"));
	EXPECT_EQ(NULL, list.at->file);
}

TEST(mistakes_are_placed_and_named)
{
	static const char *const cases[][3] = {
		/* The text, the text from the mistake on, and part of the message. */
		{ "fucn:f", "fucn:f", "did you mean func" },
		{ "func:", "", "expected a name" },
		{ "func::f", ":f", "expected the name of a file" },
		{ "kfunc:f(arg0 == 1)", "(arg0 == 1)", "nothing else" },
		{ "lib:(fd == 1)", "(fd == 1)", "name of a call" },
		{ "lib:read(fd = 1)", "= 1)", "expected ==" },
		{ "lib:read(fd && fd)", "&& fd)", "expected ==" },
		{ "lib:read(fd == )", ")", "expected a field or a value" },
		{ "lib:read(fd == 1", "", "expected &&, || or )" },
		{ "lib:read(fd == 1))", ")", "the trigger's end" },
		{ "lib:read(fd == 99999999999999999999)", "99999999999999999999)",
		  "is not a field" },
		{ "lib:read(host == 1.2.3.4/33)", "1.2.3.4/33)", "is not a field" },
		{ "lib:read(host == 'localhost')", "'localhost')", "expected an address" },
		{ "lib:read(path < '/')", "< '/')", "only == and !=" },
		{ "lib:read(path == 'a\\')", "'a\\')", "no closing" },
		{ "lib:read(1 == 1)", "== 1)", "neither side" },
		{ "lib:read(fd == start.fd)", "start.fd)", "only a --stop" },
		{ "syscall:getpid(fd == 1)", "fd == 1)", "syscall:getpid has no fd" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(-EINVAL, parse(cases[i][0]))
			TH_LOG("%s", cases[i][0]);
		EXPECT_STREQ(cases[i][1], cases[i][0] + error.at);
		EXPECT_NE(NULL, strstr(error.text, cases[i][2]))
			TH_LOG("%s: %s", cases[i][0], error.text);
	}
}

TEST(limits_are_errors)
{
	char text[2 * TRIGGER_MAX_TEXT] = "lib:read(", *end = strchr(text, '\0');

	memset(end, '(', 100);
	ASSERT_EQ(-EINVAL, parse(text));
	EXPECT_STREQ("nested more than 32 deep", error.text);
	for (int i = 0; i < 40; i++)
		end = stpcpy(end, "fd==1||");
	ASSERT_EQ(-EINVAL, parse(text));
	EXPECT_STREQ("more than 64 operators", error.text);
	memset(end, ' ', TRIGGER_MAX_TEXT);
	ASSERT_EQ(-EINVAL, parse(text));
	EXPECT_STREQ("longer than 1023 bytes", error.text);
}

TEST_HARNESS_MAIN
