// SPDX-License-Identifier: MIT
/* A mark without the library: one ioctl, and only the kernel's header. See perfmark(4). */
#include <fcntl.h>
#include <linux/perfmark.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>

int main(void)
{
	static const char text[] = "hello from an ioctl";
	struct perfmark_mark_args mark = {
		.type = 0,		/* text, whose size includes its NUL */
		.size = sizeof(text),
		.data = (uintptr_t)text,
	};
	int fd = open(PERFMARK_DEVICE, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || ioctl(fd, PERFMARK_IOC_MARK, &mark)) {
		perror(PERFMARK_DEVICE);
		return 1;
	}
	return 0;
}
