// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "argv.h"
#include "cli.h"

#define SHELL_PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"

void words_addf(struct words *words, const char *format, ...)
{
	va_list args;
	char *word;
	int length;

	va_start(args, format);
	length = vasprintf(&word, format, args);
	va_end(args);
	if (length < 0 || pm_reserve(&words->at, &words->capacity, words->count + 2, sizeof(word)))
		exit(cli_error("out of memory"));
	words->at[words->count++] = word;
	words->at[words->count] = NULL;
}

void words_add_list(struct words *words, const char *const *list)
{
	for (; list && *list; list++)
		words_addf(words, "%s", *list);
}

void words_clear(struct words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free(words->at[i]);
	free(words->at);
	*words = (struct words){};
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

void out_shell_words(struct out *out, const struct words *words)
{
	for (size_t i = 0; i < words->count; i++) {
		out_spaces(out, !!i);
		out_shell_word(out, words->at[i]);
	}
}
