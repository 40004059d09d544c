// SPDX-License-Identifier: MIT
#include "argv.h"
#include "cli.h"

#define SHELL_PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"

void argv_addf(struct argv *argv, const char *format, ...)
{
	va_list args;
	char *word;
	int length;

	va_start(args, format);
	length = vasprintf(&word, format, args);
	va_end(args);
	if (length < 0 || pm_reserve(&argv->at, &argv->capacity, argv->count + 2, sizeof(word)))
		exit(cli_error("out of memory"));
	argv->at[argv->count++] = word;
	argv->at[argv->count] = NULL;
}

void argv_add_list(struct argv *argv, const char *const *list)
{
	for (; list && *list; list++)
		argv_addf(argv, "%s", *list);
}

void argv_clear(struct argv *argv)
{
	for (size_t i = 0; i < argv->count; i++)
		free(argv->at[i]);
	free(argv->at);
	*argv = (struct argv){};
}

void out_shell_word(struct out *out, const char *word)
{
	size_t size = strlen(word);
	bool is_printable = text_is_utf8(word, size);

	if (size && strspn(word, SHELL_PLAIN) == size) {
		out_str(out, word);
		return;
	}
	for (const char *at = word; *at; at++)
		is_printable &= (uint8_t)*at >= ' ' && *at != 0x7f && (uint8_t)*at != 0xc2;
	out_str(out, is_printable ? "'" : "$'");
	for (; *word; word++) {
		if (!is_printable && (*word < ' ' || *word > '~' || strchr("'\\", *word)))
			out_printf(out, "\\%03o", (uint8_t)*word);
		else if (*word == '\'')
			out_str(out, "'\\''");
		else
			out_char(out, *word);
	}
	out_char(out, '\'');
}

void out_shell_words(struct out *out, const struct argv *argv)
{
	for (size_t i = 0; i < argv->count; i++) {
		out_spaces(out, !!i);
		out_shell_word(out, argv->at[i]);
	}
}
