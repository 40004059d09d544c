# SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note
# The version of the module, the libraries and the command.
PERFMARK_VERSION := 0.2.0
