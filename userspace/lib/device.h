/* SPDX-License-Identifier: MIT */
/*
 * The library's connection to /dev/perfmark. All of it is safe in signal handlers
 * and leaves errno alone.
 */
#ifndef PERFMARK_LIB_DEVICE_H
#define PERFMARK_LIB_DEVICE_H

#include <errno.h>
#include <linux/perfmark.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)

/* This process's status page, or one in which nobody ever listens. */
extern const struct perfmark_status *perfmark_status;

bool perfmark_device_is_connected(void);

extern int perfmark_device_fd;

/* A gate's region includes the way out of and into this, so it is kept short. */
static inline int perfmark_sys_ioctl(int fd, unsigned long request, void *argument)
{
#if defined(__x86_64__)
	long result;

	asm volatile("syscall"
		     : "=a"(result)
		     : "0"((long)SYS_ioctl), "D"((long)fd), "S"(request), "d"(argument)
		     : "rcx", "r11", "memory");
	return (int)result;
#elif defined(__aarch64__)
	register long x8 asm("x8") = SYS_ioctl;
	register long x0 asm("x0") = fd;
	register unsigned long x1 asm("x1") = request;
	register void *x2 asm("x2") = argument;

	asm volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
	return (int)x0;
#else
	int saved = errno;
	int result = syscall(SYS_ioctl, fd, request, argument) ? -errno : 0;

	errno = saved;
	return result;
#endif
}

int perfmark_device_ioctl_failed(int err, int fd, unsigned long request, void *argument)
	__attribute__((cold));

/*
 * Returns -ENODEV if it is not connected. The descriptor may have become another
 * file's, but none knows these requests: trying first is harmless, and is the fast way.
 */
static inline int perfmark_device_ioctl(unsigned long request, void *argument)
{
	int fd = __atomic_load_n(&perfmark_device_fd, __ATOMIC_RELAXED);
	int err = fd < 0 ? -EBADF : perfmark_sys_ioctl(fd, request, argument);

	return err ? perfmark_device_ioctl_failed(err, fd, request, argument) : 0;
}

int perfmark_device_map_buffer(struct perfmark_buffer **buffer);
size_t perfmark_device_buffer_size(void);

/*
 * Makes the inline calls enter the library from now on, listener or not. Call it
 * before the device's constructor, which has the priority 102.
 */
void perfmark_device_always_enter(void);

#pragma GCC visibility pop

#endif /* PERFMARK_LIB_DEVICE_H */
