/* The far end of --host: see report/fleet/ssh.h. */
#ifndef CMD_REMOTE_H
#define CMD_REMOTE_H

#include "cli.h"

/* A result is a recording; or pieces, each one of these letters, a length, a newline and bytes. */
#define REMOTE_TEXT 'T'
#define REMOTE_DOC 'D'

extern struct remote {
	const char *host;   /* NULL unless this process is such an end */
	const char *script; /* the text of the one that the command names, or NULL */
	struct kt_host_origin origin;
	int fd;		/* for the result */
	bool records;	/* so text goes to standard error */
	bool abandoned; /* the asker fell silent */
} cli_remote;

/* Reads the request, and returns its command's name and arguments; NULL after an error. */
char **remote_begin(void);
/* Whether the flag with this long name, which may be NULL, is for the asking side alone. */
bool remote_ignores(const struct command *command, const char *name);
/* The name under which to write a recording. */
const char *remote_recording(void);
/* Sends a piece, and empties @bytes. */
int remote_send(char kind, struct kt_buf *bytes, struct kt_err *err);
int remote_send_doc(const struct kt_doc *doc, struct kt_err *err);
/* The exit status for a run that went well, and whose command ended with @status. */
int remote_status(int status);

#endif
