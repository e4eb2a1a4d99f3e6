# make peers   ktrace beside strace, getrusage, perf and heaptrack on Debian's programs (T=PATTERN)

.PHONY: peers

peers:
	tests/install-packages peers
	+$(SUBMAKE) all
	tests/run peers 'table:$(T)'
