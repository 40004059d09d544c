# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# An emulated compiler needs half an hour for the module. So the host compiles the
# same files at the same path first, and DKMS's compiler finds them in this cache.
# Whatever differs is a miss, and is compiled in the guest.

PATH=/usr/lib/ccache:$PATH
export CCACHE_DIR=$PERFMARK_SRC/build/ccache CCACHE_DEPEND=1 CCACHE_NOHASHDIR=1 KCFLAGS=-g0
export CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime,locale
