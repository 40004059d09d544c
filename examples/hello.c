// SPDX-License-Identifier: MIT
#include <perfmark.h>
#include <unistd.h>

int main(void)
{
	for (int i = 1; i <= 3; i++) {
		PERFMARK_SCOPE("request");
		perfmark_printf("hello %d", i);
		usleep(i * 1000);
	}
}
