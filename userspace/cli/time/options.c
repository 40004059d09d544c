// SPDX-License-Identifier: MIT
#include <ctype.h>

#include "cli/ui/recording.h"
#include "time.h"

static bool is_negative_number(const char *word)
{
	return word[0] == '-' && (isdigit((unsigned char)word[1]) || word[1] == '.');
}

int time_getopt(int argc, char **argv, const struct option *longs, const char *help,
		struct time_options *options)
{
	options->recording.path = options->recording.path ?: DEFAULT_RECORDING;
	while (optind < argc) {
		const char *word = argv[optind];
		bool is_operand = options->has_ended || is_negative_number(word);
		int option = is_operand ? -1 : cli_getopt(argc, argv, "i:", longs, help);

		if (option == 'i') {
			options->recording.path = optarg;
		} else if (option == 'f') {
			options->json = cli_format_is_json(optarg);
		} else if (option == 'p') {
			options->recording.pid = (pid_t)cli_parse_number("--pid", optarg, 0,
									 INT32_MAX);
			options->recording.has_pid = true;
		} else if (option != -1) {
			return option;
		} else if (!is_operand && !strcmp(word, "--")) {
			options->has_ended = true;
		} else {
			optarg = argv[optind++];
			return TIME_OPERAND;
		}
	}
	return -1;
}
