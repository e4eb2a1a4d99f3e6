/* Writes a stream of binary records as trace.dat version 7. */
#ifndef KT_DAT_WRITE_H
#define KT_DAT_WRITE_H

#include "trace/trace.h"

struct kt_dat_writer;

/* @fd stays the caller's. The file gets @trace's formats, notes and task names. */
int kt_dat_writer_new(int fd, const char *path, struct kt_trace *trace, bool compress,
		      struct kt_dat_writer **writer, struct kt_err *err);
/* Takes records in time order: events, hidden ones too, and losses. Ticks are ignored. */
int kt_dat_writer_add(struct kt_dat_writer *writer, const struct kt_record *rec,
		      struct kt_err *err);
/* Makes all that was added, and the notes, readable even if the process dies next. */
int kt_dat_writer_checkpoint(struct kt_dat_writer *writer, struct kt_err *err);
/* No less than the size that the file would have if it were finished now. */
u64 kt_dat_writer_size(const struct kt_dat_writer *writer);
int kt_dat_writer_finish(struct kt_dat_writer *writer, struct kt_err *err);
void kt_dat_writer_free(struct kt_dat_writer *writer);

#endif
