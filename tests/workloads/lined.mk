# One program, as two compilers describe it: lined-COMPILER-LEVEL-DWARF.
LINED := $(B)/workloads/lined
WORKLOADS += $(LINED)-cc-O0-4 $(LINED)-cc-O2-4 $(LINED)-cc-O2-5
ifeq ($(shell $(CC) -dumpmachine | cut -d- -f1),$(shell clang -dumpmachine 2>/dev/null | cut -d- -f1))
WORKLOADS += $(LINED)-clang-O0-5 $(LINED)-clang-O2-4 $(LINED)-clang-O2-5
endif

lined_part = $(word $(1),$(subst -, ,$*))

$(LINED)-%: tests/workloads/lined.c
	mkdir -p $(@D)
	$(if $(filter cc,$(call lined_part,1)),$(CC),clang) -$(call lined_part,2) -gdwarf-$(call lined_part,3) -o $@ $<
