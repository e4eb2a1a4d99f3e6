/*
 * Compiles a chain such as file->f_inode->i_ino to a tracefs fetch argument of plain offsets,
 * "+64(+32(%di)):u64". A kt_fetch is a value with no resources: copy it freely.
 */
#ifndef KT_SITE_FETCH_H
#define KT_SITE_FETCH_H

#include "base/buf.h"
#include "symbols/ctype.h"

#define KT_FETCH_MAX_TEXT 63 /* the kernel's limit, with the type but without the name */
#define KT_FETCH_MAX_LOADS 12

struct kt_fetch {
	const struct kt_ctype *type;
	char base[KT_FETCH_MAX_TEXT + 1]; /* "%di", "$retval", "$stack", "\5", "$FIELD" */
	/* Each load adds an offset to the value so far and reads there. */
	s64 offsets[KT_FETCH_MAX_LOADS];
	u32 nr_loads;
	u32 user_loads;	 /* a bit for each load that reads user memory from a kernel probe */
	bool user;	 /* the loads still to be added do; set it for a __user pointer */
	bool is_address; /* from kt_fetch_address(), so @type is that of the thing pointed to */
	/*
	 * What the kernel cannot do is left to the reader of the record: add @addend, and extend
	 * the sign of a signed bit field from its @bits.
	 */
	s64 addend;
	u32 bits, bit_offset;
};

void kt_fetch_init(struct kt_fetch *fetch, const char *base, const struct kt_ctype *type);

/* Errors here are mistakes that name the type. Both -> and . are kt_fetch_member(). */
int kt_fetch_member(struct kt_fetch *fetch, const char *name, struct kt_err *err);
/* Of an array or a pointer; index 0 is unary *. */
int kt_fetch_index(struct kt_fetch *fetch, s64 index, struct kt_err *err);
/* Unary &, for a value that is in memory. */
int kt_fetch_address(struct kt_fetch *fetch, struct kt_err *err);
/* Takes the value, or an embedded struct's address, as a pointer to @type: SystemTap's @cast. */
int kt_fetch_cast(struct kt_fetch *fetch, const struct kt_ctype *type, struct kt_err *err);
/* Applies text such as "->f_path.dentry->d_iname[0]". */
int kt_fetch_chain(struct kt_fetch *fetch, const char *chain, struct kt_err *err);

/*
 * Appends "FETCH:TYPE". @as is a tracefs type, or NULL for the integer that suits the C type.
 * "string" and "ustring" read what a pointer points to, or an array in place. Fails for a whole
 * struct, and past the kernel's limit of length.
 */
int kt_fetch_format(const struct kt_fetch *fetch, const char *as, struct kt_buf *out,
		    struct kt_err *err);

#endif
