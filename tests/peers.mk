# make peers   ktrace beside strace, getrusage, perf and heaptrack on Debian's programs (T=FILE[:PATTERN])

.PHONY: peers

peers:
	tests/install-packages peers
	+$(SUBMAKE) all workloads
	tests/run peers $(T)
