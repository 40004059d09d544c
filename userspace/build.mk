# SPDX-License-Identifier: MIT
#
# The libraries, the command and the examples. Sources are found by wildcard.
# CC, CPPFLAGS, CFLAGS and LDFLAGS are the user's; WERROR=1 adds -Werror and
# V=1 shows the commands.

CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)

# VARIANT=NAME builds the same sources another way, into build/NAME.
out := build$(VARIANT:%=/%)
arch := $(subst aarch64,arm64,$(shell uname -m))
sanitize := -fsanitize=address,undefined -fno-sanitize-recover=all

ifeq ($(VARIANT),asan)
variant_flags := $(sanitize)
else ifeq ($(VARIANT),fuzz)
override CC := clang
variant_flags := $(sanitize) -fsanitize=fuzzer-no-link
else ifeq ($(VARIANT),arm64)
override CC := aarch64-linux-gnu-gcc
override CXX := aarch64-linux-gnu-g++
override AR := aarch64-linux-gnu-ar
arch := arm64
variant_flags := --sysroot=$(shell selftests/vm/userland.sh arm64)
else ifneq ($(VARIANT),)
$(error VARIANT is asan, fuzz or arm64)
endif

cppflags = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	   -DPERFMARK_VERSION_STRING='"$(PERFMARK_VERSION)"' \
	   -Iuapi $(includes) $(CPPFLAGS)
includes = -Iuserspace/lib/include -Iuserspace/decode/include
warnings = -Wall -Wextra -Wshadow -Wundef -Wformat-security $(if $(WERROR),-Werror)
common_flags = $(warnings) -pthread -fno-omit-frame-pointer $(variant_flags)
cflags = -std=gnu11 $(common_flags) -Wstrict-prototypes -Wmissing-prototypes $(CFLAGS)
cxxflags = -std=gnu++17 $(common_flags) $(CXXFLAGS)
ldflags = -Wl,--as-needed $(LDFLAGS)

decode_libs := -lzstd -lm
cli_libs := $(decode_libs) -ldw -lelf -lseccomp -lz

# $(call step,LABEL) starts a recipe line that makes $@.
step = @mkdir -p $(@D); $(if $(V),set -x;,printf '  %-8s%s\n' $(1) $@;)
sources = $(wildcard $(1)/*.c $(1)/*/*.c)
objects = $(patsubst %.c,$(out)/obj/%.o,$(call sources,$(1)))
depend = -MMD -MP -MT $@ -MF $(out)/obj/$(subst /,-,$<).d

# The layers, each with all that it may use. A layer is compiled against a directory
# that has links to just those, so that any other header is not found.
layers := base counters lib decode analysis export trigger/language trigger/keeper preload cli
uses_base :=
uses_counters := base
uses_lib := base counters
uses_decode := base
uses_analysis := base decode
uses_export := base decode analysis
uses_trigger/language := base counters lib
uses_trigger/keeper := base counters lib trigger/language
uses_preload := base counters lib trigger/language
uses_cli := $(filter-out preload cli,$(layers))

view = $(out)/include/$(subst /,-,$(1))
define layer_rules
$(call objects,userspace/$(1)): includes = -iquote $(call view,$(1)) \
	$(patsubst %,-Iuserspace/%/include,$(filter lib decode,$(1) $(uses_$(1)))) $(public_$(1))
$(call objects,userspace/$(1)): | $(call view,$(1))
$(call view,$(1)): userspace/build.mk
	@rm -rf $$@ && mkdir -p $$@/trigger
	@$(foreach used,$(1) $(uses_$(1)),ln -sr userspace/$(used) $$@/$(used) &&) true
endef
# These two fill in what the library's public headers describe: counters, and payloads.
public_counters := -Iuserspace/lib/include
public_decode := -Iuserspace/lib/include
public_analysis := $(public_decode)
public_export := $(public_decode)
$(foreach layer,$(layers),$(eval $(call layer_rules,$(layer))))

# A directory that has no sources makes nothing.
if_sources = $(if $(call sources,userspace/$(1)),$(2))
libraries := $(call if_sources,decode,libperfmark-decode) $(call if_sources,lib,libperfmark)
archives := $(libraries:%=$(out)/lib/%.a)
shared := $(libraries:%=$(out)/lib/%.so)
preload := $(call if_sources,preload,$(out)/lib/perfmark/libperfmark-preload.so)
command := $(call if_sources,cli,$(out)/bin/perfmark)
abi := 1

.PHONY: userspace examples

## userspace: only the libraries and the command
userspace: $(archives) $(shared) $(preload) $(command)

$(out)/obj:
	@mkdir -p $@

$(out)/obj/%.o: %.c uapi/version.mk | $(out)/obj
	$(call step,CC) $(CC) $(cppflags) $(cflags) $(object_flags) $(depend) -c -o $@ $<

$(out)/obj/userspace/%.o: object_flags = -fPIC -fno-plt -fvisibility=hidden \
	-ffunction-sections -fdata-sections

objects_of = $(foreach layer,$(1),$(call objects,userspace/$(layer)))
# Of this archive, a shared library takes only the objects that it needs.
base := $(out)/obj/base.a
$(base): $(call objects_of,base)

# The shared library's thread-local variables are in static TLS, since any other may
# allocate at its first use, which a signal handler must not. The archive's are not: a
# process has little static TLS to spare, and may load many plug-ins that link it. In an
# executable the linker moves them there itself.
shared_objects := $(patsubst %.o,%.shared.o,$(call objects_of,lib))
$(shared_objects): includes = -iquote $(call view,lib) -Iuserspace/lib/include
$(shared_objects): $(out)/obj/%.shared.o: %.c $(out)/obj/%.o
	$(call step,CC) $(CC) $(cppflags) $(cflags) $(object_flags) -ftls-model=initial-exec \
		-DPERFMARK_SHARED -c -o $@ $<

$(out)/lib/libperfmark.a: $(call objects_of,lib counters base)
$(out)/lib/libperfmark.so.$(abi): $(shared_objects) $(call objects_of,counters) $(base) \
	userspace/lib/libperfmark.map
# Threads that have marked run its destructors, even after dlclose(); and lazy
# binding has no place in a signal handler.
$(out)/lib/libperfmark.so.$(abi): private libs = -Wl,-z,nodelete,-z,now

$(out)/lib/libperfmark-decode.a: $(call objects_of,decode base)
$(out)/lib/libperfmark-decode.so.$(abi): $(call objects_of,decode) $(base) \
	userspace/decode/libperfmark-decode.map
$(out)/lib/libperfmark-decode.so.$(abi): private libs = $(decode_libs)

$(out)/%.a:
	$(call step,AR) rm -f $@; $(AR) qcs $@ $^

$(out)/lib/%.so.$(abi):
	$(call step,LD) $(CC) $(cflags) $(ldflags) -shared -Wl,--gc-sections,-z,defs,-soname,$(@F) \
		-Wl,--version-script,$(filter %.map,$^) -o $@ $(filter %.o %.a,$^) $(libs)

$(shared): %: %.$(abi)
	@ln -sf $(<F) $@

# What the command and the tests have besides the two libraries.
internal := $(out)/obj/internal.a
$(internal): $(call objects_of,trigger/keeper trigger/language export analysis)

$(preload): $(call objects_of,preload trigger/language) $(base) $(out)/lib/libperfmark.so
	$(call step,LD) $(CC) $(cflags) $(ldflags) -shared -Wl,-z,defs,-z,now,-rpath,'$$ORIGIN/..' \
		-o $@ $^

$(command): $(call objects_of,cli) $(internal) $(archives)
	$(call step,LD) $(CC) $(cflags) $(ldflags) -o $@ $^ $(cli_libs)

# Programs of one file (examples, workloads) link the shared libraries, as a
# user's would. Comment lines in the source ask for more:
#
#	build-flags: -static -lz	for the compiler and the linker
#	build-arch: arm64		build it only for arm64, or x86_64
tag = $(shell sed -n 's,^[/*\# ]* $(1): \([^*]*\).*,\1,p' $(2))
for_this_arch = $(if $(1),$(filter-out $(shell grep -lP 'build-arch: (?!$(arch))' $(1)),$(1)))
programs = $(addprefix $(out)/,$(basename \
	$(call for_this_arch,$(wildcard $(1)/*.c $(1)/*.cc $(1)/*.S))))

# There is no 32-bit library to link, so such a program takes in its sources. A plug-in,
# with -shared, takes in the archives.
libs_32 = $(foreach layer,lib counters base,$(call sources,userspace/$(layer))) \
	-iquote userspace -idirafter /usr/include/x86_64-linux-gnu
libs_native = -L$(out)/lib -Wl,-rpath,$(abspath $(out)/lib) $(libraries:lib%=-l%)
with_libs = $(if $(filter -nostdlib,$(1)),$<, \
	$(if $(filter -m32,$(1)),$(libs_32) $<, \
	$< $(if $(filter -shared,$(1)),$(archives),$(libs_native)))) $(1)
program = $(cppflags) $(ldflags) $(depend) -o $@ $(call with_libs,$(call tag,build-flags,$<))

$(out)/%: %.c $(shared) $(archives) | $(out)/obj
	$(call step,CC) $(CC) $(cflags) $(program)

$(out)/%: %.cc $(shared) $(archives) | $(out)/obj
	$(call step,CXX) $(CXX) $(cxxflags) $(program)

$(out)/%: %.S | $(out)/obj
	$(call step,AS) $(CC) $(cflags) $(program)

## examples: the programs of examples/, in build/examples
examples: $(call programs,examples)
