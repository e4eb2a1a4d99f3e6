# Programs with a known split of CPU time, built without frame pointers.
$(B)/workloads/shares: WORKLOAD_CFLAGS = -O2 -g -fomit-frame-pointer

WORKLOADS += $(B)/workloads/shares_cxx
$(B)/workloads/shares_cxx: tests/workloads/shares_cxx.cc
	mkdir -p $(@D)
	$(CXX) -O2 -g -fomit-frame-pointer -o $@ $<

RUSTC ?= $(shell command -v rustc)
ifneq ($(RUSTC),)
WORKLOADS += $(B)/workloads/shares_rust
$(B)/workloads/shares_rust: tests/workloads/shares_rust.rs
	mkdir -p $(@D)
	MAKEFLAGS= $(RUSTC) --edition 2021 -O -g -C force-frame-pointers=no -o $@ $<
endif
