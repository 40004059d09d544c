/* SPDX-License-Identifier: MIT */
/*
 * The list of the buffers that this copy of the library has mapped.
 */
#ifndef PERFMARK_LIB_MAPPINGS_H
#define PERFMARK_LIB_MAPPINGS_H

#include "device.h"

#pragma GCC visibility push(hidden)

/*
 * Returns the buffer's entry, which its thread sets to NULL before it unmaps the
 * buffer; or NULL if there is no room. It is safe in a signal handler.
 */
struct perfmark_buffer **perfmark_mappings_add(struct perfmark_buffer *buffer);

/* A copy that goes calls the first, and one that comes the second. */
void perfmark_mappings_retire(void);
void perfmark_mappings_collect(void);

#pragma GCC visibility pop

#endif /* PERFMARK_LIB_MAPPINGS_H */
