/* repeat FROM COUNT TO: writes a trace.dat with FROM's events, COUNT times over. */
#include <fcntl.h>
#include <stdio.h>

#include "trace/dat/write.h"
#include "trace/open.h"

/* Adds the records @*shift later, and moves that on by the time that they take. */
static int copy(struct kt_source *source, struct kt_dat_writer *writer, u64 *shift,
		struct kt_err *err)
{
	int rc = kt_source_seek(source, 0, err);
	const struct kt_record *rec;
	struct kt_record later = { 0 };

	while (!rc && (rc = kt_source_next(source, &rec, err)) > 0) {
		later = *rec;
		later.ts += *shift;
		rc = kt_dat_writer_add(writer, &later, err);
	}
	*shift = later.ts;
	return rc;
}

int main(int argc, char **argv)
{
	struct kt_dat_writer *writer = NULL;
	struct kt_source *source = NULL;
	struct kt_err err = { 0 };
	u64 shift = 0;
	int fd, rc;

	fd = argc == 4 ? open(argv[3], O_RDWR | O_CREAT | O_TRUNC, 0600) : -1;
	if (fd < 0)
		return 2;
	rc = kt_source_open(argv[1], NULL, &source, &err);
	rc = rc ?: kt_dat_writer_new(fd, argv[3], source->trace, true, &writer, &err);
	for (long i = strtol(argv[2], NULL, 10); !rc && i > 0; i--)
		rc = copy(source, writer, &shift, &err);
	rc = rc ?: kt_dat_writer_finish(writer, &err);
	if (rc)
		fprintf(stderr, "%s\n", err.msg);
	kt_dat_writer_free(writer);
	kt_source_close(source);
	return rc != 0;
}
