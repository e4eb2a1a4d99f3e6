# make check      unit and command tests: no root, no QEMU
# make test       lint, check, and the tests on real kernels
# make bench      speed and memory beside the peers (T=NAME for one)
# make fuzz       each fuzz target for FUZZ_SECONDS (T=NAME for one)
# make lint, make format, make demo, make unit T=NAME

.PHONY: check test unit units workloads lint lint-files format bench fuzz fuzzers demo

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZ_SECONDS ?= 60
JOBS := $(shell nproc)
SUBMAKE = $(MAKE) --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(JOBS))

stems = $(patsubst tests/$(1)/%.c,%,$(wildcard tests/$(1)/*.c))
UNITS := $(or $(T),$(call stems,unit))
FUZZERS := $(or $(T),$(call stems,fuzz))
SUPPORT_OBJ := $(patsubst %.c,$(B)/%.o,$(wildcard tests/support/*.c))

# Workloads that need other flags or languages add themselves in tests/workloads/*.mk.
WORKLOADS := $(addprefix $(B)/workloads/,$(call stems,workloads))
WORKLOAD_CFLAGS = -O2 -g
include $(wildcard tests/workloads/*.mk)

$(B)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -pthread $(WARNINGS) $(WORKLOAD_CFLAGS) -o $@ $< $(WORKLOAD_LIBS)

workloads: $(WORKLOADS)

$(B)/tests/%.o: KT_CPPFLAGS += -Itests

$(B)/unit/%: $(B)/tests/unit/%.o $(SUPPORT_OBJ) $(B)/internal.a
	mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) -lcmocka -ltraceevent

$(B)/fuzz/%: $(B)/tests/fuzz/%.o $(B)/internal.a
	mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

units:
	+$(SUBMAKE) B=$(B)/asan CFLAGS='$(SANITIZE)' HARDENING= $(UNITS:%=$(B)/asan/unit/%)

unit: units
	tests/run unit $(T)

fuzzers:
	+$(SUBMAKE) B=$(B)/fuzzing CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' HARDENING= \
		$(FUZZERS:%=$(B)/fuzzing/fuzz/%)

fuzz: fuzzers
	tests/fuzz/run $(FUZZ_SECONDS) $(FUZZERS)

check:
	+$(SUBMAKE) all units workloads
	tests/run unit cmd

test:
	tests/install-packages test
	+$(SUBMAKE) lint all units workloads
	tests/run unit cmd native kernel

bench:
	tests/install-packages bench
	+$(SUBMAKE) all workloads
	tests/bench/run $(T)

demo:
	tests/install-packages build
	+$(SUBMAKE) all
	tests/demo

C_FILES := $(sort $(shell find cmd lib tests -name '*.[ch]'))
SHELL_FILES = $(shell find .ci cmd lib man tests -type f ! -path 'tests/fixtures/*' \
	-exec awk 'FNR == 1 { if (/^\#!.*(sh|bats)$$/ || /^\# shellcheck shell=/) print FILENAME; nextfile }' {} +)
LINT_FLAGS = -std=gnu11 $(KT_CPPFLAGS) -Itests $(WARNINGS) -Werror

# A stamp for each file, so that only what changed is checked again.
$(B)/lint/%.c.ok: %.c .clang-tidy
	mkdir -p $(@D)
	gcc $(LINT_FLAGS) -fsyntax-only -MMD -MP -MT $@ -MF $@.d $<
	clang $(LINT_FLAGS) -fsyntax-only $<
	clang-tidy --quiet $< -- $(LINT_FLAGS) >$@.log 2>&1 || { cat $@.log; false; }
	touch $@

lint-files: $(patsubst %,$(B)/lint/%.ok,$(filter %.c,$(or $(F),$(C_FILES))))

lint: lint-files
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck -x $(SHELL_FILES)
	$(if $(wildcard man/*.[1-8]),mandoc -Tlint -Wwarning $(wildcard man/*.[1-8]))

format:
	clang-format -i $(C_FILES)

-include $(wildcard $(B)/tests/*/*.d) $(patsubst %,$(B)/lint/%.ok.d,$(filter %.c,$(C_FILES)))
