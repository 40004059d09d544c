/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_DEVICE_H
#define PERFMARK_DEVICE_H

int perfmark_device_init(void);
void perfmark_device_exit(void);

#endif /* PERFMARK_DEVICE_H */
