# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Builds the earlier commit that benchmarks compare with, as build/baseline/rdmasnoop.

BASELINE_COMMIT := ce82d0d
BASELINE_TREE := build/baseline/$(BASELINE_COMMIT)

build/baseline/rdmasnoop: tests/bench/baseline.mk
	@git cat-file -e '$(BASELINE_COMMIT)^{commit}' || \
		{ echo "the benchmarks need a clone that has commit $(BASELINE_COMMIT)" >&2; exit 1; }
	rm -rf $(BASELINE_TREE) && mkdir -p $(BASELINE_TREE)
	git archive $(BASELINE_COMMIT) | tar -x -C $(BASELINE_TREE)
	$(MAKE) -C $(BASELINE_TREE) build/rdmasnoop
	cp $(BASELINE_TREE)/build/rdmasnoop $@
