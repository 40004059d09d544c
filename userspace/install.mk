# SPDX-License-Identifier: MIT
#
# Installing, uninstalling and packaging. Documentation/install.md describes them.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
PYTHONDIR ?= $(or $(python_site),$(PREFIX)/lib/python3/dist-packages)

python_site = $(firstword $(filter $(PREFIX)/lib/%,$(shell \
	python3 -c 'import site; print(*site.getsitepackages())' 2>/dev/null)))

# udev and systemd look under these two prefixes alone, and DKMS only in /usr/src.
system_prefix := $(filter /usr /usr/local,$(PREFIX:/=))
SYSTEMDIR ?= $(or $(system_prefix),/usr/local)/lib
dkms_dir := /usr/src/perfmark-$(PERFMARK_VERSION)

# The two lists of files. Each line is $(call $(1),HOW,FILES,DIRECTORY), where
# HOW is a mode, "link" to keep symbolic links, or "fill" for templates.
define userspace_files
$(call $(1),755,$(command),$(BINDIR))
$(call $(1),644,$(archives) $(shared:=.$(abi)),$(LIBDIR))
$(call $(1),link,$(shared),$(LIBDIR))
$(call $(1),644,$(preload),$(PREFIX)/lib/perfmark)
$(call $(1),fill,$(wildcard userspace/package/*.pc),$(LIBDIR)/pkgconfig)
$(call $(1),fill,$(wildcard userspace/package/*.cmake),$(LIBDIR)/cmake/perfmark)
$(call $(1),644,$(wildcard uapi/linux/*.h),$(INCLUDEDIR)/linux)
$(call $(1),644,$(wildcard userspace/*/include/*.h*),$(INCLUDEDIR))
$(call $(1),644,$(wildcard userspace/*/include/perfmark/*.h*),$(INCLUDEDIR)/perfmark)
$(call $(1),644,$(wildcard userspace/python/perfmark/*.*),$(PYTHONDIR)/perfmark)
$(call $(1),644,userspace/package/completions/perfmark,$(DATADIR)/bash-completion/completions)
$(call $(1),644,README.md,$(DATADIR)/doc/perfmark)
$(call $(1),644,$(wildcard Documentation/*.md Documentation/*.png),$(DATADIR)/doc/perfmark/Documentation)
$(call $(1),link,$(wildcard Documentation/man/*),$(DATADIR)/doc/perfmark/Documentation/man)
$(call $(1),644,$(wildcard examples/*.c* examples/*.txt),$(DATADIR)/doc/perfmark/examples)
$(call $(1),755,$(wildcard examples/*.sh examples/*.py),$(DATADIR)/doc/perfmark/examples)
$(foreach section,1 3 4 5 7,
$(call $(1),link,$(wildcard Documentation/man/*.$(section)),$(DATADIR)/man/man$(section)))
endef

define module_files
$(call $(1),644,Kbuild,$(dkms_dir))
$(call $(1),fill,module/package/dkms.conf,$(dkms_dir))
$(call $(1),644,$(filter-out %.mod.c,$(wildcard module/*.[ch])),$(dkms_dir)/module)
$(call $(1),755,module/build.sh module/package/activate.sh,$(dkms_dir)/module)
$(call $(1),644,uapi/version.mk,$(dkms_dir)/uapi)
$(call $(1),644,$(wildcard uapi/linux/*.h),$(dkms_dir)/uapi/linux)
$(call $(1),644,module/package/60-perfmark.rules,$(SYSTEMDIR)/udev/rules.d)
$(call $(1),644,module/package/perfmark.conf,$(SYSTEMDIR)/modules-load.d)
endef

put = $(if $(strip $(2)),@$(if $(V),set -x;,printf '  %-8s%s\n' INSTALL "$(DESTDIR)$(3)";) \
	umask 022; dir="$(DESTDIR)$(3)"; mkdir -p "$$dir" && $(call put_$(1),$(2)))
put_644 = install -m 644 -t "$$dir" $(1)
put_755 = install -m 755 -t "$$dir" $(1)
put_link = cp -P --remove-destination --no-preserve=mode -t "$$dir" $(1)
put_fill = $(foreach file,$(1),sed $(blanks) $(file) >"$$dir/$(notdir $(file))" &&) true

blank = -e 's|@$(1)@|$(subst &,\&,$(2))|'
blanks = $(call blank,VERSION,$(PERFMARK_VERSION)) $(call blank,ABI,$(abi)) \
	$(call blank,PREFIX,$(PREFIX)) $(call blank,DECODE_LIBS,$(decode_libs)) \
	$(call blank,LIBDIR,$(subst $(PREFIX)/,$${prefix}/,$(LIBDIR))) \
	$(call blank,INCLUDEDIR,$(subst $(PREFIX)/,$${prefix}/,$(INCLUDEDIR))) \
	$(call blank,LIB_TO_INCLUDE,$(shell realpath -ms --relative-to="$(LIBDIR)" "$(INCLUDEDIR)"))

# Directories go too, as far up as they are empty and perfmark's own.
drop = $(if $(strip $(2)),@dir="$(DESTDIR)$(3)"; \
	[ ! -d "$$dir" ] || (cd "$$dir" && rm -f $(notdir $(2))) && \
	while echo "$$dir" | grep -Eq '$(own_dir)' && \
		rmdir "$$dir" 2>/dev/null; do dir=$${dir%/*}; done)
own_dir = /perfmark(-[0-9.]+)?(/Documentation|/Documentation/man|/examples|/module|/uapi|/uapi/linux)?$$

on_this_system = $(if $(DESTDIR),,$(1))
refresh_libraries = $(call on_this_system,$(if $(system_prefix), \
	@[ "$$(id -u)" != 0 ] || PATH="$$PATH:/sbin" ldconfig))

.PHONY: install install-userspace install-module uninstall uninstall-userspace uninstall-module deb

## install: both of the next two; with a PREFIX of your own, only the first
install: install-userspace $(if $(system_prefix),install-module)
	$(if $(system_prefix),,@echo "The module is not part of PREFIX: sudo make install-module")

## install-userspace: bin/, lib/, include/ and share/ into PREFIX=DIR, under DESTDIR=DIR
install-userspace: userspace
	$(call userspace_files,put)
	$(refresh_libraries)

## install-module: give the module to DKMS, load it now and at each boot
install-module:
	$(call module_files,put)
	$(call on_this_system,@MAKEFLAGS= module/package/activate.sh add $(PERFMARK_VERSION) $(KDIR))

## uninstall: undo install; also uninstall-userspace and uninstall-module
uninstall: uninstall-userspace $(if $(system_prefix),uninstall-module)

uninstall-userspace:
	@rm -rf "$(DESTDIR)$(PYTHONDIR)/perfmark/__pycache__"
	$(call userspace_files,drop)
	$(refresh_libraries)

uninstall-module:
	$(call on_this_system,@module/package/activate.sh remove)
	$(call module_files,drop)

## deb: Debian packages, in build/deb
deb:
	@selftests/setup.sh deb
	@rm -rf build/deb && mkdir -p build/deb/source
	@cp -a $(filter-out build,$(wildcard *)) build/deb/source
	@cd build/deb/source && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign --no-pre-clean
	@rm -rf build/deb/source
