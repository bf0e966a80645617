# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Takes the place of the Makefile's rules when a goal has to be made in a Debian 12 root.

.PHONY: $(MAKECMDGOALS)
.NOTPARALLEL:

# Where the results of these are on any host.
RESULTS.static := static/rdmasnoop
RESULTS.deb := deb/*.deb
RESULTS.rpm := rpm/*.rpm
RESULTS.portable := portable/rdmasnoop $(RESULTS.static) $(RESULTS.deb) $(RESULTS.rpm)
THERE := $(OUT:build%=build/debian%)

$(ROOT_GOALS):
	@VIA='$(VIA)' scripts/debian-root --setup '$(SETUP.$@) $(if $(CROSS_COMPILE),arm64)' make $@
	@set -ef; for result in $(RESULTS.$@); do \
		set +f; mkdir -p $(OUT)/$${result%/*}; rm -f $(OUT)/$$result; \
		cp $(THERE)/$$result $(OUT)/$${result%/*}; ls $(OUT)/$$result; \
	done

$(filter-out $(ROOT_GOALS),$(MAKECMDGOALS)):
	@$(MAKE) --no-print-directory $@
