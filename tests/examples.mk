# make examples   runs SystemTap's examples from Debian's package in the guest (T=NAME for some)

.PHONY: examples

examples:
	tests/install-packages test
	+$(SUBMAKE) all workloads
	tests/guest -k $(or $(KERNELS),6.12) -t 3000 '. tests/support/stage.sh; tests/examples/run $(T)'
