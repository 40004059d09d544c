// SPDX-License-Identifier: MIT
/* build-flags: -static */
/* build-arch: x86_64 */
#include "counted.c" /* NOLINT(bugprone-suspicious-include) */
