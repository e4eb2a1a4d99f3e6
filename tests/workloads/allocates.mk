# With its allocator linked in, so that probing it touches no system library.
WORKLOADS += $(B)/workloads/allocates-linked
$(B)/workloads/allocates-linked: tests/workloads/allocates.c
	mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -pthread -O2 -g -o $@ $< \
		-Wl,--whole-archive -l:libjemalloc_pic.a -Wl,--no-whole-archive -lstdc++ -lm

WORKLOADS += $(B)/workloads/allocates-static $(B)/workloads/entries
$(B)/workloads/allocates-static: tests/workloads/allocates.c
	mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -pthread -O2 -g -static -o $@ $<

$(B)/workloads/entries: tests/workloads/entries.cc
	mkdir -p $(@D)
	$(CXX) -O2 -g -o $@ $< -ldl

WORKLOADS += $(B)/workloads/misuses
$(B)/workloads/misuses: tests/workloads/misuses.cc
	mkdir -p $(@D)
	$(CXX) -O2 -g -pthread -o $@ $<
