// SPDX-License-Identifier: MIT
/* The vendors' event names, from libpfm4 if it is installed. */
#include <dlfcn.h>
#include <pthread.h>

#include "event.h"

/* libpfm4's ABI. Its header is not needed to build. */
#define PFM_PLM_KERNEL		0x1
#define PFM_PLM_USER		0x8
#define PFM_OS_PERF_EVENT	1

struct pfm_encoding {
	struct perf_event_attr *attr;
	char **full_name;
	size_t size;
	int index;
	int cpu;
	int flags;
	int padding;
};

static int (*encode)(const char *name, int levels, int os, struct pfm_encoding *encoding);

static void load(void)
{
	/* Naming dlopen() would make the linker warn about every static program. */
	void *(*open_library)(const char *name, int flags) = dlsym(RTLD_DEFAULT, "dlopen");
	void *library = open_library ? open_library("libpfm.so.4", RTLD_NOW) : NULL;
	int (*initialize)(void) = library ? dlsym(library, "pfm_initialize") : NULL;

	if (initialize && !initialize())
		encode = dlsym(library, "pfm_get_os_event_encoding");
}

bool pmc_find_pfm(struct pmc_event *event, const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct perf_event_attr attr = { .size = sizeof(attr) };
	struct pfm_encoding encoding = { .attr = &attr };

	pthread_once(&once, load);
	if (!encode || encode(name, PFM_PLM_KERNEL | PFM_PLM_USER, PFM_OS_PERF_EVENT, &encoding))
		return false;
	/* libpfm4 knows tracepoints too, but not what they need. */
	if (attr.type == PERF_TYPE_TRACEPOINT)
		return false;
	event->type = attr.type;
	event->config[0] = attr.config;
	event->config[1] = attr.config1;
	event->config[2] = attr.config2;
	if (attr.exclude_user != attr.exclude_kernel)
		event->flags |= attr.exclude_user ? PMC_KERNEL : PMC_USER;
	if (attr.type != PERF_TYPE_SOFTWARE)
		event->flags |= PMC_CORE;
	return true;
}
