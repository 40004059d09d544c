// SPDX-License-Identifier: MIT
/* build-flags: -m32 */
/* build-arch: x86_64 */
#include "counted.c" /* NOLINT(bugprone-suspicious-include) */
