// SPDX-License-Identifier: MIT
/* Spans that touch known numbers of pages, for span: triggers. */
#include <perfmark.h>

#include "../lib/pages.h"

static void phase(const char *name, size_t nr_pages)
{
	char *pages = fresh_pages(nr_pages);

	perfmark_begin(name);
	touch_pages(pages, nr_pages);
	perfmark_end();
}

int main(void)
{
	settle_memory();
	phase("load", 10);
	phase("solve", 20);
	phase("solve", 30);
	phase("save", 40);
	return 0;
}
