// SPDX-License-Identifier: MIT
#include <poll.h>

#include "util.h"

int pm_reserve(void *array, size_t *capacity, size_t count, size_t element_size)
{
	size_t grown = pm_max(count, *capacity * 2);
	void *elements;

	if (count <= *capacity)
		return 0;
	memcpy(&elements, array, sizeof(elements));
	elements = reallocarray(elements, grown, element_size);
	if (!elements)
		return -ENOMEM;
	memcpy(array, &elements, sizeof(elements));
	*capacity = grown;
	return 0;
}

int pm_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)data + done, size - done);

		if (written >= 0)
			done += written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int pm_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
	return lseek(fd, (off_t)offset, SEEK_SET) < 0 ? -errno : pm_write_all(fd, data, size);
}

int pm_copy_file(int from, int to)
{
	char buffer[8192];
	ssize_t size;
	int err = 0;

	lseek(from, 0, SEEK_SET);
	while (!err && (size = read(from, buffer, sizeof(buffer))))
		err = size < 0 ? -errno : pm_write_all(to, buffer, size);
	return err;
}

int pm_read_at(int fd, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));

		if (got > 0)
			done += got;
		else if (!got)
			return -EIO;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

/* /tmp is often held in memory, which is what a temporary file is meant to spare. */
static const char *temporary_directory(void)
{
	const char *directory = secure_getenv("TMPDIR");

	if (directory && *directory)
		return directory;
	return access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
}

int pm_temporary_file_failed(struct pm_error *error, int err)
{
	return pm_fail(error, err, "cannot use a temporary file in %s: %s; set TMPDIR to another place",
		       temporary_directory(), strerror(-err));
}

int pm_temporary_file(struct pm_error *error)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/perfmark.XXXXXX", temporary_directory());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return pm_temporary_file_failed(error, -errno);
	unlink(path);
	return fd;
}
