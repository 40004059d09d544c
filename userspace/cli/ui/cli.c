// SPDX-License-Identifier: MIT
#include "base/timevalue.h"
#include "cli.h"

#define MAX_OPTIONS 32

const char *cli_command;
struct out out_stdout = { .fd = STDOUT_FILENO };

void cli_note(const char *format, ...)
{
	static struct out err = { .fd = STDERR_FILENO };
	char text[4096], *rest = text;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* Where both go to one terminal, the message belongs after the data. */
	out_flush(&out_stdout);
	out_printf(&err, "perfmark%s%s: ", cli_command ? " " : "", cli_command ?: "");
	while (rest) {
		const char *line = strsep(&rest, "\n");

		out_text(&err, line, strlen(line));
		out_char(&err, '\n');
	}
	out_flush(&err);
}

void cli_exit_for_usage(void)
{
	fprintf(stderr, "Try 'perfmark%s%s --help'.\n", cli_command ? " " : "", cli_command ?: "");
	exit(EXIT_USAGE);
}

int out_finish(struct out *out, const char *name)
{
	int err = out_flush(out);

	if (!err || err == -EPIPE)
		return EXIT_SUCCESS;
	return cli_error("cannot write to %s: %s", name, strerror(-err));
}

int cli_getopt(int argc, char **argv, const char *shorts, const struct option *longs,
	       const char *help)
{
	const char *word = argv[optind ?: 1];
	char spec[128];
	int option;

	snprintf(spec, sizeof(spec), "+:%s", shorts);
	option = getopt_long(argc, argv, spec, longs, NULL);
	if (option == ':')
		cli_usage_error("option '%s' needs a value", word);
	if (option != '?')
		return option;
	if (strcmp(word, "--help") && strcmp(word, "-h"))
		cli_usage_error("unknown option '%s'", word);
	out_str(&out_stdout, help);
	exit(out_finish(&out_stdout, "standard output"));
}

static void take_value(const struct cli_option *option, const char *value)
{
	static const char *const formats[] = { "text", "json", NULL };
	char name[32] = { '-', option->letter };

	if (!option->letter)
		snprintf(name, sizeof(name), "--%s", option->name);
	if (option->text)
		*option->text = option->none && !strcmp(value, option->none) ? NULL : value;
	else if (option->number)
		*option->number = cli_parse_number(name, value, option->min, option->max);
	else if (option->choice)
		*option->choice = cli_parse_choice(name, value, option->choices);
	else if (option->json)
		*option->json = cli_parse_choice(name, value, formats);
	else
		option->take(option, value);
}

bool cli_take_option(int argc, char **argv, const struct cli_option *options, const char *help)
{
	struct option longs[MAX_OPTIONS + 1] = {};
	char shorts[2 * MAX_OPTIONS + 1] = "", *end = shorts;
	int code, i;

	for (i = 0; i < MAX_OPTIONS && options[i].name; i++) {
		const struct cli_option *option = &options[i];
		bool has_value = option->text || option->number || option->choice ||
				 option->json || option->take;

		longs[i] = (struct option){ option->name, has_value, NULL, option->letter ?: 256 + i };
		if (option->letter)
			end += sprintf(end, "%c%s", option->letter, has_value ? ":" : "");
	}
	code = cli_getopt(argc, argv, shorts, longs, help);
	while (i--) {
		if (longs[i].val == code && longs[i].has_arg)
			take_value(&options[i], optarg);
		if (longs[i].val == code && options[i].flag)
			*options[i].flag = true;
	}
	return code != -1;
}

void cli_take_options(int argc, char **argv, const struct cli_option *options, const char *help)
{
	while (cli_take_option(argc, argv, options, help))
		continue;
}

char *cli_next_operand(int argc, char **argv, const struct cli_option *options, const char *help)
{
	static bool has_ended;

	while (optind < argc) {
		const char *word = argv[optind];

		/* A negative number is an operand. */
		if (has_ended || (*word == '-' && (isdigit((uint8_t)word[1]) || word[1] == '.')))
			return argv[optind++];
		has_ended = !strcmp(word, "--");
		if (!cli_take_option(argc, argv, options, help) && !has_ended)
			return argv[optind++];
	}
	return NULL;
}

void cli_no_operands(int argc, char **argv)
{
	if (optind >= argc)
		return;
	if (!access(argv[optind], R_OK))
		cli_usage_error("unexpected argument '%s'; a recording is named with -i FILE",
				argv[optind]);
	cli_usage_error("unexpected argument '%s'", argv[optind]);
}

uint64_t cli_parse_number(const char *option, const char *text, uint64_t min, uint64_t max)
{
	bool hex = !strncasecmp(text, "0x", 2);
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, hex ? 16 : 10);
	if (*text < '0' || *text > '9' || *end || errno || value < min || value > max)
		cli_usage_error("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
				option, min, max, text);
	return value;
}

uint64_t cli_parse_duration(const char *option, const char *text)
{
	struct pm_time_value value;
	int err = pm_time_parse(text, &value);

	if (err == -ERANGE)
		cli_usage_error("%s: '%s' is out of range", option, text);
	if (err || value.is_date || value.ns < 0)
		cli_usage_error("%s takes a length of time such as 0.25, 10ms or 1500ns, not '%s'",
				option, text);
	return value.ns;
}

int cli_parse_choice(const char *option, const char *text, const char *const *choices)
{
	char list[256] = "";

	for (int i = 0; choices[i]; i++) {
		const char *separator = choices[i + 1] ? ", " : " or ";
		size_t used = strlen(list);

		if (!strcmp(text, choices[i]))
			return i;
		snprintf(list + used, sizeof(list) - used, "%s%s", i ? separator : "", choices[i]);
	}
	cli_usage_error("%s takes %s, not '%s'", option, list, text);
}
