/* SPDX-License-Identifier: MIT */
/* Untrusted text, made fit for where it goes. out.h and strbuf.h have the calls that write it. */
#ifndef PERFMARK_ESCAPE_H
#define PERFMARK_ESCAPE_H

#include "util.h"

/* Each escapes control codes, direction overrides and bytes that are not UTF-8. */
enum escaping {
	/* They become \n, \t, \r, \xNN or \uNNNN. */
	ESCAPE_TERMINAL,
	/* The same, and so does the ';' that separates the frames of a stack. */
	ESCAPE_FRAME,
	/* The inside of a JSON string. A byte that is not UTF-8 becomes U+FFFD. */
	ESCAPE_JSON,
	/* They become \xNN or \uNNNN, as in the tables of counts. */
	ESCAPE_NUMERIC,
	/* The same, and a quotation mark is doubled. */
	ESCAPE_CSV,
};

struct escape {
	char text[6];
	uint8_t size;
	/* How many bytes of the original it stands for. */
	uint8_t replaces;
};

/* Returns how many bytes need no escape. If more follow, @escape is for the next character. */
size_t PM_SHORT(escape_next, struct escape *escape, const char *text, size_t size,
		enum escaping how);
/* How many characters @text has with ESCAPE_TERMINAL. */
size_t PM_SHORT(out_text_width, const char *text, size_t size);
bool PM_SHORT(text_is_utf8, const char *text, size_t size);

#endif
