// SPDX-License-Identifier: MIT
/*
 * Connecting makes only the system calls that loading a library makes, until the
 * mailbox says which others are safe: a plug-in may be loaded into a sandbox.
 */

#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>

#include "base/arena.h"
#include "device.h"

/* Out of the way of programs that expect to get the low numbers, 0 to 2 above all. */
#define PREFERRED_FD	60

#define PAGE_ALIGNED	__attribute__((aligned(PERFMARK_PAGE_SIZE)))

/* The module's pages are mapped over these, and so go when a plug-in is unloaded. */
uint32_t perfmark_page[PERFMARK_PAGE_SIZE / sizeof(uint32_t)] PAGE_ALIGNED;
union perfmark_common_page perfmark_common_page PAGE_ALIGNED;
/* For the status, if that is not the module's, or is not all that makes marks enter. */
static uint32_t spare_page[PERFMARK_PAGE_SIZE / sizeof(uint32_t)] PAGE_ALIGNED;

static const struct perfmark_status nobody;
const struct perfmark_status *perfmark_status = &nobody;

struct pm_arena *perfmark_arena;
size_t perfmark_arena_size;

int perfmark_device_fd = -1;
static dev_t device_number;
static bool always_enter;
static struct perfmark_mailbox mailbox_at_fork;

/* Unlike libc's, these are no cancellation points, and no preloaded library sees them. */
static int sys_open(void)
{
	int fd = (int)syscall(SYS_openat, AT_FDCWD, PERFMARK_DEVICE, O_RDWR | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? -errno : fd;
}

static void sys_close(int fd)
{
	syscall(SYS_close, fd);
}

/* A program may close any descriptor, and its number may then be any file's. */
static bool is_device(int fd)
{
	struct stat st;

	return fd >= 0 && !perfmark_forbids(PERFMARK_CALL_MAP) && !fstat(fd, &st) &&
	       S_ISCHR(st.st_mode) && st.st_rdev == device_number;
}

static int shared_fd(void)
{
	return __atomic_load_n(&perfmark_common.fd_plus_one, __ATOMIC_RELAXED) - 1;
}

/* Returns another descriptor for the file of @fd, for all copies of the library to keep. */
static int keep(int fd)
{
	int old = shared_fd() + 1, kept = fcntl(fd, F_DUPFD_CLOEXEC, PREFERRED_FD);

	if (kept < 0)
		kept = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (kept < 0)
		return -errno;
	/* Either of the two may have got the number that the program had closed. */
	if ((old - 1 == kept || old - 1 == fd || !is_device(old - 1)) &&
	    __atomic_compare_exchange_n(&perfmark_common.fd_plus_one, &old, kept + 1, false,
					__ATOMIC_RELAXED, __ATOMIC_RELAXED))
		return kept;
	sys_close(kept);
	return old - 1;
}

static int reopen(void)
{
	int fd = perfmark_forbids(PERFMARK_CALL_MAP | PERFMARK_CALL_OPEN) ? -EPERM : sys_open();
	int kept;

	if (fd < 0)
		return fd;
	kept = is_device(fd) ? keep(fd) : -ENODEV;
	sys_close(fd);
	return kept;
}

/* Returns a descriptor of the device. An old one that is not is left to its new owner. */
static int device_find(void)
{
	int fd = __atomic_load_n(&perfmark_device_fd, __ATOMIC_RELAXED);

	if (is_device(fd))
		return fd;
	fd = shared_fd();
	if (!is_device(fd))
		fd = reopen();
	if (fd >= 0)
		__atomic_store_n(&perfmark_device_fd, fd, __ATOMIC_RELAXED);
	return fd;
}

static void blank(void *page)
{
	(void)mmap(page, (size_t)getpagesize(), PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static int map_over(void *page, int protection, int fd, off_t offset)
{
	int err = 0;

	if (mmap(page, (size_t)getpagesize(), protection, MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd,
		 offset) == MAP_FAILED) {
		/* A module of another release has no such page. */
		err = errno == EINVAL ? -EPROTONOSUPPORT : -errno;
		/* A MAP_FIXED that fails may leave a hole. */
		blank(page);
	}
	return err;
}

static int map_pages(int fd, struct perfmark_status *status)
{
	struct stat st;
	int err;

	if (fstat(fd, &st))
		return -errno;
	if (!S_ISCHR(st.st_mode) || getpagesize() > PERFMARK_PAGE_SIZE)
		return -ENODEV;
	device_number = st.st_rdev;

	err = map_over(&perfmark_common_page, PROT_READ | PROT_WRITE, fd, PERFMARK_MMAP_MAILBOX);
	if (err)
		return err;
	if (perfmark_common.mailbox.abi_version == PERFMARK_ABI_VERSION)
		err = map_over(status, PROT_READ, fd, PERFMARK_MMAP_STATUS);
	else
		err = -EPROTONOSUPPORT;
	if (err)
		blank(&perfmark_common_page);
	return err;
}

/* Without a descriptor it is connected all the same, and the marks count as lost. */
static int connect_first(void)
{
	struct perfmark_status *status = (void *)(always_enter ? spare_page : perfmark_page);
	int fd = sys_open(), err, kept;

	if (fd < 0)
		return fd;
	err = map_pages(fd, status);
	if (!err) {
		kept = shared_fd();
		if (kept == fd || !is_device(kept))
			kept = perfmark_forbids(PERFMARK_CALL_OPEN) ? -EPERM : keep(fd);
		__atomic_store_n(&perfmark_device_fd, kept, __ATOMIC_RELAXED);
		__atomic_store_n(&perfmark_status, status, __ATOMIC_RELEASE);
	}
	sys_close(fd);
	return err;
}

bool perfmark_device_is_connected(void)
{
	return __atomic_load_n(&perfmark_status, __ATOMIC_ACQUIRE) != &nobody && !perfmark_arena;
}

int perfmark_do_connect(void)
{
	static bool connecting;
	int saved = errno, err;

	if (perfmark_arena) {
		err = 0;
	} else if (perfmark_device_is_connected()) {
		err = device_find();
	} else if (pm_is_switched_off()) {
		err = -ECANCELED;
	} else if (__atomic_test_and_set(&connecting, __ATOMIC_ACQUIRE)) {
		/* It may be the code that this signal handler interrupted: do not wait. */
		err = -EINPROGRESS;
	} else {
		err = perfmark_device_is_connected() ? 0 : connect_first();
		__atomic_clear(&connecting, __ATOMIC_RELEASE);
	}
	errno = saved;
	return err < 0 ? err : 0;
}

static void device_before_fork(void)
{
	mailbox_at_fork = perfmark_common.mailbox;
}

/* Touching the pages also claims them, or a child of vfork() could put its own in their place. */
static void device_forked(void)
{
	if (!perfmark_device_is_connected())
		return;
	(void)__atomic_load_n(&perfmark_status->listening, __ATOMIC_RELAXED);
	/* The module knows only whether the child has filters, and the parent what they say. */
	if (perfmark_common.mailbox.nr_filters <= mailbox_at_fork.nr_filters)
		perfmark_common.mailbox.forbidden = mailbox_at_fork.forbidden;
	perfmark_common.mailbox.fatal |= mailbox_at_fork.fatal;
	perfmark_common.fd_plus_one = perfmark_device_fd < 0 ? 0 : perfmark_device_fd + 1;
}

/* A recorder that hands over memory does so in place of listening through the module. */
static bool join_arena(void)
{
	const struct pm_handover_kind kind = PM_ARENA_HANDOVER;
	union pm_handover_address address;
	struct pm_arena *arena;
	int saved = errno;

	if (!pm_handover_find(&kind, &address))
		return false;
	arena = pm_handover_take(&kind, perfmark_is_in_plugin(), address, &perfmark_arena_size);
	errno = saved;
	if (!arena || arena->recorder & FUTEX_OWNER_DIED)
		return false;
	perfmark_arena = arena;
	perfmark_status = (const void *)spare_page;
	perfmark_page[0] = 1;
	return true;
}

void perfmark_device_go_quiet(void)
{
	__atomic_store_n(&perfmark_own_status()->listening, 0, __ATOMIC_RELAXED);
	__atomic_store_n(perfmark_page, always_enter, __ATOMIC_RELAXED);
}

/* Ahead of the program's own constructors, which may mark. */
void __attribute__((constructor(102))) perfmark_device_start(void)
{
	static bool started;

	if (started)
		return;
	started = true;
	if (join_arena())
		return;
	pthread_atfork(device_before_fork, NULL, device_forked);
	perfmark_do_connect();
}

bool perfmark_is_in_plugin(void)
{
#ifdef PERFMARK_SHARED
	return false;
#else
	extern const ElfW(Ehdr) own_header __asm__("__ehdr_start")
		__attribute__((visibility("hidden")));

	return (uintptr_t)&own_header + own_header.e_phoff != getauxval(AT_PHDR);
#endif
}

void perfmark_device_always_enter(void)
{
	always_enter = true;
	perfmark_page[0] = 1;
}

int perfmark_device_ioctl_failed(int err, int fd, unsigned long request, void *argument)
{
	int saved = errno;

	if (!perfmark_device_is_connected())
		return -ENODEV;
	if (perfmark_forbids(PERFMARK_CALL_IOCTL))
		return -ENOTCONN;
	if (!is_device(fd)) {
		fd = device_find();
		err = fd < 0 ? -ENOTCONN : perfmark_sys_ioctl(fd, request, argument);
	}
	errno = saved;
	return err;
}

int perfmark_device_map_buffer(struct perfmark_buffer **buffer)
{
	int saved = errno, fd = device_find(), err = -ENOTCONN;
	void *mapping;

	if (fd >= 0 && !perfmark_forbids(PERFMARK_CALL_MAP)) {
		mapping = mmap(NULL, perfmark_device_buffer_size(), PROT_READ | PROT_WRITE,
			       MAP_SHARED, fd, PERFMARK_MMAP_BUFFER);
		err = mapping == MAP_FAILED ? -errno : 0;
		if (!err)
			*buffer = mapping;
	}
	errno = saved;
	return err;
}
