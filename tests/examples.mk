# make examples   runs SystemTap's examples from Debian's package in the guest (T=NAME for some),
#                 and prints how much of its manual the library covers

.PHONY: examples guest-modules

examples: guest-modules
	+$(SUBMAKE) all workloads
	tests/guest -k $(or $(KERNELS),6.12) -t 3000 '. tests/support/stage.sh; tests/examples/run $(T)'

slow: guest-modules

guest-modules:
	tests/install-packages test
	bash -c '. tests/examples/modules.sh; PATH=$$PATH:/usr/sbin fetch_modules $(or $(KERNELS),6.1 6.12)'
