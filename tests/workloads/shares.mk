# Programs with a known split of CPU time, built without frame pointers.
$(B)/workloads/shares: WORKLOAD_CFLAGS = -O2 -g -fomit-frame-pointer

WORKLOADS += $(B)/workloads/shares_cxx
$(B)/workloads/shares_cxx: tests/workloads/shares_cxx.cc
	mkdir -p $(@D)
	$(CXX) -O2 -g -fomit-frame-pointer -o $@ $<

ifneq ($(shell command -v rustc),)
WORKLOADS += $(B)/workloads/shares_rust
$(B)/workloads/shares_rust: tests/workloads/shares_rust.rs
	mkdir -p $(@D)
	MAKEFLAGS= rustc --edition 2021 -O -g -C force-frame-pointers=no -o $@ $<
endif
