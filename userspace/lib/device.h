/* SPDX-License-Identifier: MIT */
/*
 * The library's connection to /dev/perfmark. All of it is safe in signal handlers
 * and leaves errno alone.
 */
#ifndef PERFMARK_LIB_DEVICE_H
#define PERFMARK_LIB_DEVICE_H

#include <linux/perfmark.h>
#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

/* This process's status page, or one in which nobody ever listens. */
extern const struct perfmark_status *perfmark_status;

bool perfmark_device_is_connected(void);

/* Returns -ENODEV if it is not connected. */
int perfmark_device_ioctl(unsigned long request, void *argument);

int perfmark_device_map_buffer(struct perfmark_buffer **buffer);
size_t perfmark_device_buffer_size(void);

/*
 * Makes the inline calls enter the library from now on, listener or not. Call it
 * before the device's constructor, which has the priority 102.
 */
void perfmark_device_always_enter(void);

#pragma GCC visibility pop

#endif /* PERFMARK_LIB_DEVICE_H */
