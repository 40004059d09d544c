/* SPDX-License-Identifier: MIT */
/*
 * The kernel's harness, with more time for a case than its 30 seconds: an
 * emulated debug kernel on a busy machine can need that for little work.
 */
#pragma GCC system_header
#include_next "kselftest_harness.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 180
