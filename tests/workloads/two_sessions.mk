$(B)/workloads/two_sessions: $(B)/libktrace.a
$(B)/workloads/two_sessions: private WORKLOAD_CFLAGS += -Ilib/include
$(B)/workloads/two_sessions: private WORKLOAD_LIBS = $(B)/libktrace.a $(LIBS)
