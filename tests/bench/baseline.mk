# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Builds the earlier commits that benchmarks compare with, each as build/NAME/rdmasnoop.

build/baseline/rdmasnoop: COMMIT := ce82d0d
# The last that could neither time WRs nor explain every failed call.
build/untimed/rdmasnoop: COMMIT := feef1ca

build/baseline/rdmasnoop build/untimed/rdmasnoop: tests/bench/baseline.mk
	@git cat-file -e '$(COMMIT)^{commit}' || \
		{ echo "the benchmarks need a clone that has commit $(COMMIT)" >&2; exit 1; }
	rm -rf $(@D)/$(COMMIT) && mkdir -p $(@D)/$(COMMIT)
	git archive $(COMMIT) | tar -x -C $(@D)/$(COMMIT)
	$(MAKE) -C $(@D)/$(COMMIT) build/rdmasnoop
	cp $(@D)/$(COMMIT)/build/rdmasnoop $@
