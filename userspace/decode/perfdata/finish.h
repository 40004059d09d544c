/* SPDX-License-Identifier: MIT */
/* The last touches to a perf.data that perf has let go of. */
#ifndef PERFMARK_FINISH_H
#define PERFMARK_FINISH_H

#include "file.h"

/*
 * @file has just been opened, and is of no use afterwards. @fd is the same file,
 * open for reading and writing. Both return 0 or a negative errno.
 */

/* Adds the extent to a finished file, which a full disk leaves as it was. */
int pm_finish_whole(struct pm_file *file, int fd, const struct pm_extent *extent);
/*
 * Finishes a file that is cut off, and needs no room to: the extent takes the place of
 * its last records. @pmu_type is that of the module's PMU, or 0.
 */
int pm_finish_cut_off(struct pm_file *file, int fd, const struct pm_extent *extent,
		      uint32_t pmu_type);

#endif
