# make manual     rewrites the lists of probe points and functions in ktrace-script(7) and ktrace-library(7)

.PHONY: manual script-manual

manual: script-manual

script-manual:
	+$(SUBMAKE) $(B)/unit/script_manual
	UPDATE_MANUAL=1 $(B)/unit/script_manual
