# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Installing, packaging and cross-building, and their tests. The Makefile includes this.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/rdmasnoop
COMPLETIONDIR ?= $(DATADIR)/bash-completion/completions
UNITDIR ?= $(PREFIX)/lib/systemd/system

STATIC := $(OUT)/static/rdmasnoop
PORTABLE := $(OUT)/portable/rdmasnoop
PROGRAM := $(OUT)/rdmasnoop
MANUAL := $(wildcard docs/*.md)
EXAMPLES := $(wildcard scripts/deploy/*.json scripts/deploy/*.y*ml)

.PHONY: install uninstall portable static deb rpm test-packages test-arm64 test-cross test-fresh \
	test-foreign

# A host that has built only in the Debian root may be unable to build by itself. It installs the
# first of those programs that runs on its glibc.
ifeq ($(filter native,$(VIA))$(CROSS_COMPILE)$(wildcard $(PROGRAM)),)
PREBUILT := $(firstword $(foreach program,$(wildcard $(PORTABLE) $(STATIC)), \
	$(shell $(program) -V >/dev/null 2>&1 && echo $(program))))
endif
INSTALLED := $(or $(PREBUILT),$(PROGRAM))

install: $(filter-out $(PREBUILT),$(INSTALLED))
	$(if $(PREBUILT),@[ -z "$$(find bpf user vmlinux -type f -newer $(PREBUILT))" ] || \
		{ echo "$(PREBUILT) is older than its sources; run make portable" >&2; exit 1; })
	install -D $(INSTALLED) '$(DESTDIR)$(BINDIR)/rdmasnoop'
	install -D scripts/hardware-check '$(DESTDIR)$(BINDIR)/rdmasnoop-hardware-check'
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man8' docs/*.8
	install -D -m 644 scripts/package/completion.bash '$(DESTDIR)$(COMPLETIONDIR)/rdmasnoop'
	install -D -m 644 -t '$(DESTDIR)$(UNITDIR)' scripts/deploy/rdmasnoop.service
	sed -i 's|/usr/local/bin|$(BINDIR)|' '$(DESTDIR)$(UNITDIR)/rdmasnoop.service'
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)' README.md LICENSE
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)/docs' $(MANUAL)
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)/examples' $(EXAMPLES)

uninstall:
	rm -f $(addprefix '$(DESTDIR)$(BINDIR)'/,rdmasnoop rdmasnoop-hardware-check) \
		$(addprefix '$(DESTDIR)$(MANDIR)'/man8/,$(notdir $(wildcard docs/*.8))) \
		'$(DESTDIR)$(COMPLETIONDIR)/rdmasnoop' '$(DESTDIR)$(UNITDIR)/rdmasnoop.service' \
		$(addprefix '$(DESTDIR)$(DOCDIR)'/,README.md LICENSE $(MANUAL)) \
		$(addprefix '$(DESTDIR)$(DOCDIR)'/examples/,$(notdir $(EXAMPLES)))
	@for directory in $(addprefix '$(DESTDIR)$(DOCDIR)'/,docs examples) '$(DESTDIR)$(DOCDIR)'; do \
		[ ! -d "$$directory" ] || rmdir --ignore-fail-on-non-empty "$$directory"; \
	done

static: $(STATIC)

# static.c replaces these. glibc warns of any other that would load the host's libraries.
REPLACED := dlopen setlocale getpwnam getpwuid getpwuid_r getgrouplist getaddrinfo freeaddrinfo \
	getprotobynumber getservbyname
# Debian 12 has no static libmnl, and Debian 13 has.
STATIC_MNL = $(if $(filter /%,$(shell $(CC) $(SYSROOT_FLAGS) -print-file-name=libmnl.a)),,$(OUT)/libmnl)
ARCHIVES = $(STATIC_MNL:%=-L%/usr/lib/$(TRIPLET)) $(shell $(PKG_CONFIG) --static --libs $(LIBRARIES))

$(OUT)/libmnl:
	scripts/package/unpack --alone $@ trixie $(TRIPLET) libmnl-dev

# Whether it is needed is known only once there is a sysroot.
.PHONY: static-mnl
static-mnl: | dependencies
	$(if $(STATIC_MNL),@$(MAKE) -s $(STATIC_MNL))

$(STATIC) $(PORTABLE): | static-mnl

$(STATIC): $(OBJECTS) $(OUT)/scripts/package/static.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static-pie -s -Wl,--fatal-warnings $(REPLACED:%=-Wl,--wrap=%) $^ \
		$(USER_LIBS) $(ARCHIVES) -o $@

# portable.c replaces these, which would need a later glibc than Ubuntu 22.04's and RHEL 9's.
TOO_NEW := arc4random arc4random_buf hypot

# All is linked in but glibc, so that it can still load the host's libraries, such as NVML.
$(PORTABLE): $(OBJECTS) $(OUT)/scripts/package/portable.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(SYSROOT_FLAGS) -s $(TOO_NEW:%=-Wl,--wrap=%) $^ \
		-Wl,-Bstatic $(filter-out -ldl -lm -lpthread,$(ARCHIVES)) -Wl,-Bdynamic -pthread -lm -o $@

# It runs a parallel make of its own, which must not race with another goal.
ifneq ($(filter portable,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

portable:
	scripts/setup $(SETUP.$@)
	$(MAKE) -j$$(nproc) $(PORTABLE) $(STATIC)
	$(MAKE) deb rpm

# $(call stage,UNITDIR) fills the target's directory with a package's files, under root.
define stage
	rm -rf $(OUT)/$@ && mkdir -p $(OUT)/$@
	+umask 022 && $(MAKE) -s install INSTALLED=$< DESTDIR=$(OUT)/$@/root PREFIX=/usr UNITDIR=$(1)
	gzip -9n $(OUT)/$@/root/usr/share/man/man8/*
endef

deb: $(PORTABLE)
	$(call stage,/lib/systemd/system)
	scripts/package/deb $(OUT)/$@ $(VERSION) $(TRIPLET)

rpm: $(PORTABLE)
	$(call stage,/usr/lib/systemd/system)
	rpmbuild --quiet -bb --target $(MACHINE) -D 'version $(VERSION)' \
		-D "glibc $$(scripts/package/glibc-version $<)" \
		-D '_topdir $(abspath $(OUT)/$@)' scripts/package/rdmasnoop.spec

# What tests/lab/test_installed.py installs. The clone has only what is committed.
test-packages:
	scripts/setup $(SETUP.$@)
	$(MAKE) -j$$(nproc) all static deb rpm
	rm -rf build/clone
	git clone -q 'file://$(CURDIR)' build/clone
	$(MAKE) -s -C build/clone -j$$(nproc)

REPLAY := report -j tests/recordings/v1.jsonl

test-arm64:
	scripts/setup $(SETUP.$@)
	$(MAKE) -j$$(nproc) all
	$(MAKE) -j$$(nproc) CROSS_COMPILE=aarch64-linux-gnu- test-cross
	build/rdmasnoop $(REPLAY) | cmp - build/aarch64/report.json

FRESH ?= 'make demo' 'make test'

test-fresh:
	scripts/setup fresh
	scripts/fresh-root $(FRESH)

FOREIGN ?= bullseye trixie

test-foreign:
	scripts/setup fresh
	scripts/foreign-root $(FOREIGN)

# For glibc's headers to lay structures out for the machine, though the target is BPF.
GLIBC_DEFINES := -D__$(MACHINE)__ $(if $(filter aarch64,$(MACHINE)),-D__AARCH64EL__)

ifdef CROSS_COMPILE
# The one left out needs openat2, which QEMU 7.2 does not pass on.
CROSS_UNITS := $(filter-out %-names,$(UNIT_SOURCES:tests/unit/%.c=$(OUT)/unit-%))
EMULATE := qemu-$(MACHINE) -L $(SYSROOT)

dependencies: $(SYSROOT)

$(addprefix $(OUT)/unit-,$(READER_UNITS)): $(READER_SOURCES:%.c=$(OUT)/%.o)
$(OUT)/tests/reader/%.o: WARNINGS += $(READER_FLAGS)

$(OUT)/sysroot:
	scripts/package/unpack $@ bookworm $(TRIPLET) libc6-dev libbpf-dev libelf-dev zlib1g-dev \
		libmnl-dev libjson-c-dev libevent-dev libncurses-dev libibverbs-dev libcmocka-dev

$(OUT)/tests/%.o: WARNINGS += -Wno-unused-parameter

$(OUT)/unit-%: $(OUT)/tests/unit/%.o $(filter-out %/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(USER_LIBS) -lcmocka -o $@

test-cross: $(PROGRAM) $(STATIC) $(PORTABLE) $(CROSS_UNITS)
	$(CLANG) $(BPF_FLAGS) $(GLIBC_DEFINES) -fsyntax-only tests/cross/abi.bpf.c
	@set -e; for unit in $(CROSS_UNITS); do $(EMULATE) $$unit; done
	$(EMULATE) $(PROGRAM) $(REPLAY) >$(OUT)/report.json
	$(EMULATE) $(STATIC) $(REPLAY) | cmp - $(OUT)/report.json
	$(EMULATE) $(PORTABLE) $(REPLAY) | cmp - $(OUT)/report.json
endif

-include $(wildcard $(OUT)/scripts/package/*.d $(OUT)/tests/unit/*.d)
