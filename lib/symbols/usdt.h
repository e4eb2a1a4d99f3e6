/* The marks that <sys/sdt.h> leaves in a file's .note.stapsdt section. */
#ifndef KT_USDT_H
#define KT_USDT_H

#include "base/arena.h"
#include "base/vec.h"
#include "symbols/abi.h"
#include "symbols/elf.h"

#define KT_USDT_MAX_ARGS 12

struct kt_usdt {
	const char *provider, *name;
	const char *args;    /* "-4@%edi 8@-16(%rbp)" */
	u64 addr, semaphore; /* at link time; the semaphore is 0 if there is none */
};

typedef KT_VEC(struct kt_usdt) kt_usdts;

struct kt_usdt_arg {
	u8 size;
	bool is_signed;
	struct kt_storage at; /* unknown for an operand that a probe cannot read */
};

/* Appends the file's marks, whose strings live as long as it does. Returns 0 or -ENOMEM. */
int kt_usdt_read(const struct kt_elf *elf, kt_usdts *marks);
/*
 * The same from the section's bytes; a damaged note ends the list. @word is the size of an address,
 * and @base that of .stapsdt.base, or 0.
 */
int kt_usdt_parse(const void *notes, size_t len, size_t word, u64 base, kt_usdts *marks);
/* Fills @args, which has room for KT_USDT_MAX_ARGS, and returns how many there are or -ENOMEM. */
int kt_usdt_args(const struct kt_usdt *mark, const struct kt_abi *abi, struct kt_arena *arena,
		 struct kt_usdt_arg *args);

#endif
