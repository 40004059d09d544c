// SPDX-License-Identifier: MIT
/* build-flags: -ldl */
/*
 * Usage: late LIBRARY COMMAND
 *
 * Loads the library with dlopen(), marks, runs COMMAND, connects and marks again.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
	int (*text)(const char *text);
	int (*connect)(void);

	if (!library)
		return 2;
	text = dlsym(library, "perfmark_text");
	connect = dlsym(library, "perfmark_connect");
	printf("%d ", text("before"));
	printf("%d ", connect());
	if (system(argv[2]))
		return 1;
	printf("%d ", connect());
	printf("%d\n", text("after"));
	return dlclose(library);
}
