// SPDX-License-Identifier: MIT
#include "cli/ui/recording.h"
#include "time.h"

static bool is_negative_number(const char *word)
{
	return word[0] == '-' && (isdigit((unsigned char)word[1]) || word[1] == '.');
}

char *time_next_operand(int argc, char **argv, const struct cli_option *table, const char *help,
			struct time_options *options)
{
	options->recording.path = options->recording.path ?: DEFAULT_RECORDING;
	while (optind < argc) {
		const char *word = argv[optind];

		if (options->has_ended || is_negative_number(word))
			return argv[optind++];
		options->has_ended = !strcmp(word, "--");
		if (!cli_take_option(argc, argv, table, help) && !options->has_ended)
			return argv[optind++];
		options->recording.pid = (pid_t)options->pid;
	}
	return NULL;
}
