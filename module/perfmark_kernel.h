/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For other modules that mark their own routines.
 */
#ifndef PERFMARK_KERNEL_H
#define PERFMARK_KERNEL_H

#include <linux/types.h>

/**
 * perfmark_kernel_write() - make a mark from kernel code
 * @type: 0 for a string whose size includes its NUL; any other is opaque
 * @data: the payload
 * @size: at most 32768
 *
 * The mark goes to the listeners of the current thread and CPU that may see the
 * kernel, with the caller's kernel stack.
 *
 * Context: Any in which a tracepoint may be used, NMIs included.
 * Return: 0, also if nobody listens; -EMSGSIZE; -EINVAL for an unterminated string.
 */
int perfmark_kernel_write(u32 type, const void *data, size_t size);

#endif /* PERFMARK_KERNEL_H */
