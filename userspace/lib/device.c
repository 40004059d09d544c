// SPDX-License-Identifier: MIT

#include <fcntl.h>
#include <perfmark.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "device.h"

/* Out of the way of programs that expect to get the low numbers, 0 to 2 above all. */
#define PREFERRED_FD	60

uint32_t perfmark_page[PERFMARK_PAGE_SIZE / sizeof(uint32_t)]
	__attribute__((aligned(PERFMARK_PAGE_SIZE)));

static const struct perfmark_status nobody;
const struct perfmark_status *perfmark_status = &nobody;

int perfmark_device_fd = -1;
static dev_t device_number;
static size_t buffer_size;
static bool always_enter;

/* Unlike libc's, these are no cancellation points, and no preloaded library sees them. */
static int sys_open(void)
{
	return (int)syscall(SYS_openat, AT_FDCWD, PERFMARK_DEVICE, O_RDWR | O_CLOEXEC | O_NOCTTY);
}

static void sys_close(int fd)
{
	syscall(SYS_close, fd);
}

/* A program may close any descriptor, and its number may then be any file's. */
static bool is_device(int fd)
{
	struct stat st;

	return !fstat(fd, &st) && S_ISCHR(st.st_mode) && st.st_rdev == device_number;
}

static int move_up(int fd)
{
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, PREFERRED_FD);

	if (moved < 0)
		moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (moved < 0)
		moved = -errno;
	sys_close(fd);
	return moved;
}

static int check_module(int fd)
{
	struct perfmark_query query = {};
	struct stat st;

	if (fstat(fd, &st))
		return -errno;
	if (!S_ISCHR(st.st_mode) || perfmark_sys_ioctl(fd, PERFMARK_IOC_QUERY, &query))
		return -ENODEV;
	if (query.abi_version != PERFMARK_ABI_VERSION)
		return -EPROTONOSUPPORT;
	__atomic_store_n(&device_number, st.st_rdev, __ATOMIC_RELAXED);
	__atomic_store_n(&buffer_size, query.buffer_size, __ATOMIC_RELAXED);
	return 0;
}

/* Returns a descriptor of the device. An old one that is not is left to its new owner. */
static int device_open(void)
{
	int old = __atomic_load_n(&perfmark_device_fd, __ATOMIC_ACQUIRE);
	int fd, err;

	if (old >= 0 && is_device(old))
		return old;

	fd = sys_open();
	fd = fd < 0 ? -errno : move_up(fd);
	if (fd < 0)
		return fd;
	err = check_module(fd);
	if (!err && __atomic_compare_exchange_n(&perfmark_device_fd, &old, fd, false,
						__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		return fd;
	sys_close(fd);
	return err ?: old;
}

static int map_status(int fd)
{
	size_t page_size = (size_t)getpagesize();
	int flags = MAP_SHARED | MAP_POPULATE;
	bool in_place = !always_enter && page_size <= sizeof(perfmark_page) &&
			!((uintptr_t)perfmark_page % page_size);
	void *status;

	/* Elsewhere first: a MAP_FIXED that fails may leave a hole. */
	status = mmap(NULL, page_size, PROT_READ, flags, fd, PERFMARK_MMAP_STATUS);
	if (status == MAP_FAILED)
		return -errno;
	if (in_place && mremap(status, page_size, page_size, MREMAP_MAYMOVE | MREMAP_FIXED,
			       perfmark_page) != MAP_FAILED)
		status = perfmark_page;
	else
		__atomic_store_n(perfmark_page, 1, __ATOMIC_RELAXED);
	__atomic_store_n(&perfmark_status, status, __ATOMIC_RELEASE);
	return 0;
}

bool perfmark_device_is_connected(void)
{
	return __atomic_load_n(&perfmark_status, __ATOMIC_ACQUIRE) != &nobody;
}

int perfmark_do_connect(void)
{
	static bool connecting;
	int saved = errno, err = device_open();

	if (err >= 0 && perfmark_device_is_connected()) {
		err = 0;
	} else if (err >= 0 && __atomic_test_and_set(&connecting, __ATOMIC_ACQUIRE)) {
		/* It may be the code that this signal handler interrupted: do not wait. */
		err = -EINPROGRESS;
	} else if (err >= 0) {
		err = perfmark_device_is_connected() ? 0 : map_status(err);
		__atomic_clear(&connecting, __ATOMIC_RELEASE);
	}
	errno = saved;
	return err;
}

/* Ahead of the program's own constructors, which may mark. */
static void __attribute__((constructor(102))) device_init(void)
{
	perfmark_do_connect();
}

void perfmark_device_always_enter(void)
{
	always_enter = true;
	perfmark_page[0] = 1;
}

int perfmark_device_ioctl_failed(int err, int fd, unsigned long request, void *argument)
{
	int saved = errno;

	if (fd < 0)
		return -ENODEV;
	if (!is_device(fd)) {
		fd = device_open();
		err = fd < 0 ? fd : perfmark_sys_ioctl(fd, request, argument);
	}
	errno = saved;
	return err;
}

int perfmark_device_map_buffer(struct perfmark_buffer **buffer)
{
	int saved = errno, err = device_open();
	void *mapping;

	if (err >= 0) {
		mapping = mmap(NULL, buffer_size, PROT_READ | PROT_WRITE, MAP_SHARED, err,
			       PERFMARK_MMAP_BUFFER);
		err = mapping == MAP_FAILED ? -errno : 0;
		if (!err)
			*buffer = mapping;
	}
	errno = saved;
	return err;
}

size_t perfmark_device_buffer_size(void)
{
	return buffer_size;
}
