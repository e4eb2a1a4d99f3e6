# One program, laid out in each of the ways that move a probe's place or its parameters.
OBJCOPY ?= objcopy
PROBED := $(B)/workloads/probed
PROBED_CC = mkdir -p $(@D) && $(CC) -std=gnu11 -D_GNU_SOURCE -pthread -g -o $@ $<
# Else arm64's marks name a variable by a label that is in no symbol table.
ifneq ($(filter aarch64%,$(shell $(CC) -dumpmachine)),)
PROBED_CC += -fno-section-anchors
$(PROBED): WORKLOAD_CFLAGS += -fno-section-anchors
endif
WORKLOADS += $(PROBED)-fixed $(PROBED)-stripped $(B)/workloads/throws

$(PROBED)-fixed: tests/workloads/probed.c
	$(PROBED_CC) -O0 -gdwarf-4 -fno-pie -no-pie

$(PROBED)-stripped: $(PROBED)
	$(OBJCOPY) --only-keep-debug $< $@.debug
	$(OBJCOPY) --strip-all --add-gnu-debuglink=$@.debug $< $@

$(B)/workloads/throws: tests/workloads/throws.cpp
	mkdir -p $(@D)
	$(CXX) -O2 -g -o $@ $<

# Tests of these two are skipped where their tools are missing.
WORKLOADS += $(if $(shell command -v ld.lld),$(PROBED)-lld) $(if $(shell command -v go),$(PROBED)-go)

# A cross compiler finds lld only where it is told to look.
$(PROBED)-lld: tests/workloads/probed.c
	$(PROBED_CC) -O2 -fuse-ld=lld -B$(dir $(realpath $(shell command -v ld.lld)))

$(PROBED)-go: tests/workloads/probed_go.go
	GOCACHE=$(abspath $(B))/go-cache go build -o $@ $<
