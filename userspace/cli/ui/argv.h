/* SPDX-License-Identifier: MIT */
/* A command line that is being built. All zero is empty. Short of memory, these calls exit. */
#ifndef PERFMARK_ARGV_H
#define PERFMARK_ARGV_H

#include "base/out.h"

struct argv {
	/* Ends in NULL, once there is a word. */
	char **at;
	size_t count;
	size_t capacity;
};

PM_PRINTF(2, 3) void argv_addf(struct argv *argv, const char *format, ...);
/* Copies @list, which ends in NULL or is NULL. */
void argv_add_list(struct argv *argv, const char *const *list);
#define argv_add(argv, ...) argv_add_list(argv, (const char *const[]){ __VA_ARGS__, NULL })
void argv_clear(struct argv *argv);

/* Quoted where a shell would need it, without a newline. */
void out_shell_word(struct out *out, const char *word);
void out_shell_words(struct out *out, const struct argv *argv);

#endif
