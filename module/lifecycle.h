/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_LIFECYCLE_H
#define PERFMARK_LIFECYCLE_H

/* perfmark_probe_exit() undoes it, even if it fails. */
int perfmark_lifecycle_init(void);
/* Empties the tables, once the probes are gone. */
void perfmark_lifecycle_exit(void);

#endif /* PERFMARK_LIFECYCLE_H */
