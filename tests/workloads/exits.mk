# For return probes and `ktrace calls`. Tests are skipped where a compiler is missing.
EXITS := $(B)/workloads/exits
RUSTC ?= $(shell command -v rustc)
WORKLOADS += $(if $(shell command -v go),$(EXITS)_go) $(if $(RUSTC),$(EXITS)_rust) \
	$(if $(shell command -v ld.lld),$(EXITS)_arm64)

# For uftrace.
WORKLOADS += $(EXITS)_pg
$(EXITS)_pg: tests/workloads/exits.c
	mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -O2 -g -pg -o $@ $<

$(EXITS)_go: tests/workloads/exits_go.go
	GOCACHE=$(abspath $(B))/go-cache go build -o $@ $<

$(EXITS)_rust: tests/workloads/exits_rust.rs
	mkdir -p $(@D)
	MAKEFLAGS= $(RUSTC) --edition 2021 -O -g -o $@ $<

$(EXITS)_arm64: tests/workloads/exits_arm64.S
	mkdir -p $(@D)
	clang --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -shared -o $@ $<
