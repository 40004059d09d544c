#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Prints the directory that holds kselftest and checkpatch from Debian's kernel
# source.

# shellcheck source=selftests/vm/debian.sh
source "$(dirname "$0")/debian.sh"

cached kernel-tools unpack_kernel_source \
	tools/testing/selftests/{kselftest,kselftest.h,kselftest_harness.h,lib.mk} \
	scripts/{checkpatch.pl,const_structs.checkpatch,spelling.txt}
