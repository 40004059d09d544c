/* SPDX-License-Identifier: MIT */
/* A command line that is being built. All zero is empty. Short of memory, these calls exit. */
#ifndef PERFMARK_WORDS_H
#define PERFMARK_WORDS_H

#include "out.h"

struct words {
	/* Ends in NULL, once there is a word. */
	char **at;
	size_t count;
	size_t capacity;
};

PM_PRINTF(2, 3) void words_addf(struct words *words, const char *format, ...);
/* Copies @list, which ends in NULL or is NULL. */
void words_add_list(struct words *words, const char *const *list);
#define words_add(words, ...) words_add_list(words, (const char *const[]){ __VA_ARGS__, NULL })
void words_clear(struct words *words);

/* Quoted where a shell would need it, without a newline. */
void out_shell_word(struct out *out, const char *word);
void out_shell_words(struct out *out, const struct words *words);

#endif
