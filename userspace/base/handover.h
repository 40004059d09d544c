/* SPDX-License-Identifier: MIT */
/*
 * How perfmark shares memory with the library in a command and all its descendants.
 *
 * The memory is a file without a name. They inherit its descriptor, and its address
 * as "PID:FD:INODE" in a variable. One whose parent has closed the descriptor opens the
 * observer's own through /proc. One that was given a clean environment finds the address
 * in its soft RLIMIT_LOCKS, which every process inherits and Linux has ignored since 2.4.
 */
#ifndef PERFMARK_HANDOVER_H
#define PERFMARK_HANDOVER_H

#include "util.h"

/* The start of the memory, in every version. */
struct pm_handover_head {
	uint32_t version;
	/* From a process that could not use it: why not, as a negative errno. */
	int32_t error;
};

struct pm_handover_kind {
	/* Of the file, as /proc shows it. */
	const char *name;
	const char *variable;
	/* Tells the two kinds apart in the limit. */
	bool tag;
	uint32_t version;
	/* It is as large as the limit on file size allows. */
	size_t least_size;
	size_t most_size;
};

/* As it is in the limit. */
union pm_handover_address {
	struct {
		uint64_t pid : 22;
		uint64_t fd : 10;
		uint64_t inode : 29;
		uint64_t tag : 1;
		uint64_t is_set : 1;
	};
	uint64_t limit;
};

struct pm_handover {
	/* NULL if there is none. */
	struct pm_handover_head *memory;
	size_t size;
	int fd;
};

/* For the observer, before it starts the command. Returns 0 or a negative errno. */
int pm_handover_offer(struct pm_handover *handover, const struct pm_handover_kind *kind);
/* Why some process could not use it, or NULL. */
const char *pm_handover_failure(const struct pm_handover *handover);
void pm_handover_close(struct pm_handover *handover);

/* For the library. A set-user-ID program finds nothing. It leaves errno alone. */
bool pm_handover_find(const struct pm_handover_kind *kind, union pm_handover_address *address);
/*
 * Returns the memory, which stays mapped, or NULL. A plug-in may be loaded many times
 * over, and so takes the mapping that an earlier copy has left.
 */
void *pm_handover_take(const struct pm_handover_kind *kind, bool is_plugin,
		       union pm_handover_address address, size_t *size);

#endif
