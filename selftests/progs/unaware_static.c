// SPDX-License-Identifier: MIT
/* build-flags: -static */
#include "unaware.c" /* NOLINT(bugprone-suspicious-include) */
