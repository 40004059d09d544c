/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_LIFECYCLE_H
#define PERFMARK_LIFECYCLE_H

int perfmark_lifecycle_init(void);
void perfmark_lifecycle_exit(void);

#endif /* PERFMARK_LIFECYCLE_H */
