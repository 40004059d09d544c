/* SPDX-License-Identifier: MIT */
/*
 * The library's connection to /dev/perfmark. All of it is safe in signal handlers
 * and leaves errno alone.
 */
#ifndef PERFMARK_LIB_DEVICE_H
#define PERFMARK_LIB_DEVICE_H

#include <errno.h>
#include <linux/perfmark.h>
#include <perfmark.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)

/* This process's status page, or one in which nobody ever listens. */
extern const struct perfmark_status *perfmark_status;

/**
 * struct perfmark_common - what all copies of the library in a process have in common
 * @mailbox: the module's part of the page
 * @fd_plus_one: the one descriptor that they all use, or 0
 * @retired: the buffers of copies that have been unloaded; see mappings.c
 *
 * The copies may be of different releases, so this only ever grows.
 */
struct perfmark_common {
	struct perfmark_mailbox mailbox;
	int fd_plus_one;
	struct perfmark_mappings *retired;
};

/* The mailbox is mapped over this. Until then it forbids nothing. */
extern union perfmark_common_page {
	struct perfmark_common common;
	char bytes[PERFMARK_PAGE_SIZE];
} perfmark_common_page;

#define perfmark_common (perfmark_common_page.common)

/* Ask this before any system call: the program may have confined itself with seccomp. */
static inline bool perfmark_forbids(uint32_t calls)
{
	return __atomic_load_n(&perfmark_common.mailbox.forbidden, __ATOMIC_RELAXED) & calls;
}

/* Without the module: the memory that a recorder has handed over. Else NULL. */
extern struct pm_arena *perfmark_arena;
extern size_t perfmark_arena_size;

/* With that, the status is the library's own to keep. */
static inline struct perfmark_status *perfmark_own_status(void)
{
	return (struct perfmark_status *)perfmark_status;
}

/* With that: nobody listens any more. */
void perfmark_device_go_quiet(void);

bool perfmark_device_is_connected(void);
/* The device's constructor, for others that must come after it. It runs only once. */
void perfmark_device_start(void);

/* Only a copy of the static library in a shared object can be unloaded. */
bool perfmark_is_in_plugin(void);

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
 * Returns -ENODEV if it is not connected, and -ENOTCONN if the program has since cut
 * itself off. The descriptor may have become another file's, but none knows these
 * requests: trying first is harmless, and is the fast way.
 */
static inline int perfmark_device_ioctl(unsigned long request, void *argument)
{
	int fd = __atomic_load_n(&perfmark_device_fd, __ATOMIC_RELAXED);
	int err = -EBADF;

	/* This look comes last, since another thread may put a filter on this one at any time. */
	if (__builtin_expect(fd >= 0 && !perfmark_forbids(PERFMARK_CALL_IOCTL), 1))
		err = perfmark_sys_ioctl(fd, request, argument);
	return err ? perfmark_device_ioctl_failed(err, fd, request, argument) : 0;
}

int perfmark_device_map_buffer(struct perfmark_buffer **buffer);

static inline size_t perfmark_device_buffer_size(void)
{
	return perfmark_common.mailbox.buffer_size;
}

/*
 * Makes the inline calls enter the library from now on, listener or not. Call it
 * before perfmark_device_start().
 */
void perfmark_device_always_enter(void);

#pragma GCC visibility pop

#endif /* PERFMARK_LIB_DEVICE_H */
