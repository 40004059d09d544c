# SPDX-License-Identifier: MIT

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

# $(call put,MODE,FILES,DIRECTORY)
put = $(if $(strip $(2)),install -D -m $(1) -t "$(DESTDIR)$(3)" $(2))
man_pages = $(wildcard Documentation/man/*.$(1))

.PHONY: install-userspace

## install-userspace: bin/, lib/, include/ and share/ into PREFIX=DIR, under DESTDIR=DIR
install-userspace: userspace
	$(call put,755,$(command),$(BINDIR))
	$(call put,644,$(archives) $(shared:=.$(abi)),$(LIBDIR))
	$(if $(shared),cp -Pf $(shared) "$(DESTDIR)$(LIBDIR)")
	$(call put,644,$(preload),$(LIBDIR)/perfmark)
	$(call put,644,$(wildcard uapi/linux/*.h),$(INCLUDEDIR)/linux)
	$(call put,644,$(wildcard userspace/*/include/*.h*),$(INCLUDEDIR))
	$(call put,644,$(wildcard userspace/*/include/perfmark/*.h*),$(INCLUDEDIR)/perfmark)
	$(call put,644,$(wildcard README.md Documentation/*.md),$(DATADIR)/doc/perfmark)
	$(call put,644,$(call man_pages,1),$(DATADIR)/man/man1)
	$(call put,644,$(call man_pages,3),$(DATADIR)/man/man3)
	$(call put,644,$(call man_pages,4),$(DATADIR)/man/man4)
	$(call put,644,$(call man_pages,5),$(DATADIR)/man/man5)
