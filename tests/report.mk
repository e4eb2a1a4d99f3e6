$(B)/bench/repeat: $(B)/tests/bench/repeat.o $(B)/internal.a
	mkdir -p $(@D)
	$(LINK) -pie -o $@ $^ $(LIBS)
