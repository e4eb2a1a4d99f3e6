# Programs that use libktrace as its users do. A copy of the shared library lies beside them.
LIBRARY_COPY := $(B)/workloads/$(SONAME)
LIBRARY_CC = $(CC) -std=gnu11 -Ilib/include $(WARNINGS) -Werror -O1 -o $@ $^ -Wl,-rpath,'$$ORIGIN'
WORKLOADS += $(B)/workloads/library-latency

$(LIBRARY_COPY): $(B)/$(SHARED)
	mkdir -p $(@D)
	$(OBJCOPY) --strip-debug $< $@

$(B)/workloads/library $(B)/workloads/library_0_1: $(B)/workloads/%: tests/workloads/%.c $(LIBRARY_COPY)
	$(LIBRARY_CC)

$(B)/workloads/library-latency: $(B)/gen/latency.c $(LIBRARY_COPY)
	$(LIBRARY_CC)

$(B)/gen/latency.c: man/libktrace.3 tests/support/example
	tests/support/example latency $< >$@
