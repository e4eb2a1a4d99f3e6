/* The numbers in a trace.dat. ktrace-formats(5) describes ktrace's own additions. */
#ifndef KT_DAT_LAYOUT_H
#define KT_DAT_LAYOUT_H

#include "base/base.h"

#define KT_DAT_MAGIC "\027\010\104tracing"
#define KT_DAT_MAGIC_LEN 10
#define KT_DAT_SECTION_HEADER 16
#define KT_DAT_SECTION_COMPRESSED 1
#define KT_DAT_CHUNK_HEADER 8
#define KT_DAT_FRAME_HEADER 16
#define KT_DAT_MAX_CPUS 8192
#define KT_HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* The note that holds a file's saved task names, as lines of "PID NAME". */
#define KT_NOTE_CMDLINES "cmdlines"

/* Options, and the sections that they point to. */
enum kt_dat_id {
	KT_DAT_DONE = 0,
	KT_DAT_OPTIONS = 0,
	KT_DAT_DATE = 1,
	KT_DAT_CPUSTAT = 2,
	KT_DAT_BUFFER = 3,
	KT_DAT_TRACECLOCK = 4,
	KT_DAT_UNAME = 5,
	KT_DAT_OFFSET = 7,
	KT_DAT_CPUCOUNT = 8,
	KT_DAT_TIME_SHIFT = 12,
	KT_DAT_TSC2NSEC = 14,
	KT_DAT_STRINGS = 15,
	KT_DAT_HEADER_INFO = 16,
	KT_DAT_FTRACE_EVENTS = 17,
	KT_DAT_EVENT_FORMATS = 18,
	KT_DAT_KALLSYMS = 19,
	KT_DAT_PRINTK = 20,
	KT_DAT_CMDLINES = 21,
	KT_DAT_BUFFER_TEXT = 22,

	/* ktrace's own, which other readers skip. */
	KT_DAT_HIDDEN = 0x4b00, /* like a buffer */
	KT_DAT_NOTE = 0x4b01,	/* a name, its NUL, and the note */
	KT_DAT_JOURNAL = 0x4b02,
	KT_DAT_OWN_OPTIONS = 0x4b07, /* the section right after the first options */

	/* Frames of a journal, which may also be formats, cmdlines, kallsyms, printk or a note. */
	KT_DAT_INFO = 0x4b03,	/* the number of CPUs, and the clock */
	KT_DAT_STREAM = 0x4b04, /* a CPU, whether it is the hidden stream, and an instance */
	KT_DAT_PAGES = 0x4b05,
	KT_DAT_OPEN_PAGE = 0x4b06, /* stands only until the stream's next pages */
	KT_DAT_BACKLOG = 0x4b08,   /* the time from which the stream has records yet to be saved */
};

#define KT_DAT_NO_BACKLOG UINT64_MAX

#endif
