// SPDX-License-Identifier: MIT
/* build-flags: -lseccomp */
/*
 * Usage: refuse SYSCALL ERRNO COMMAND...
 *
 * Runs COMMAND with that call doing nothing but fail with that number, or with 0
 * succeed. Calls on the three standard descriptors are spared.
 */
#include <err.h>
#include <seccomp.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	if (argc < 4 ||
	    seccomp_rule_add(filter, SCMP_ACT_ERRNO(strtoul(argv[2], NULL, 10)),
			     seccomp_syscall_resolve_name(argv[1]), 1,
			     SCMP_A0(SCMP_CMP_GT, STDERR_FILENO, 0)) ||
	    seccomp_load(filter))
		errx(2, "cannot install the filter");
	execvp(argv[3], argv + 3);
	err(127, "%s", argv[3]);
}
