/* What the parts of the print format compiler share. */
#ifndef KT_FORMAT_INTERNAL_H
#define KT_FORMAT_INTERNAL_H

#include "symbols/kallsyms.h"
#include "trace/format/format.h"

#define KT_FORMAT_MAX_ARGS 256
#define KT_FORMAT_MAX_WIDTH 1024
#define KT_LITERAL_SLACK 32 /* may be read from any literal, and written after any text */

enum kt_format_op {
	KT_OP_NUMBER,
	KT_OP_NAME, /* one that the format does not define, such as an enum's */
	KT_OP_STRING,
	KT_OP_FIELD,
	KT_OP_CONTENTS, /* __get_str(), __get_dynamic_array() */
	KT_OP_LENGTH,
	KT_OP_INDEX,
	KT_OP_MASK,   /* a cast */
	KT_OP_EXTEND, /* the sign of a short field */
	KT_OP_SWAB,
	KT_OP_CHOICE,
	KT_OP_FLAGS,
	KT_OP_SYMBOLIC,
	KT_OP_HEX,
	KT_OP_HEX_STRING,
	KT_OP_ARRAY,
	KT_OP_BITMASK,
	KT_OP_CPUMASK,
	KT_OP_NOT,
	KT_OP_INVERT,
	KT_OP_NEGATE,
	/* The rest take two numbers. */
	KT_OP_MUL,
	KT_OP_DIV,
	KT_OP_MOD,
	KT_OP_ADD,
	KT_OP_SUB,
	KT_OP_SHL,
	KT_OP_SHR,
	KT_OP_LT,
	KT_OP_LE,
	KT_OP_GT,
	KT_OP_GE,
	KT_OP_EQ,
	KT_OP_NE,
	KT_OP_AND,
	KT_OP_XOR,
	KT_OP_OR,
	KT_OP_BOTH,
	KT_OP_EITHER,
};

struct kt_label {
	s64 value; /* -1 if it has an unknown name in it */
	const char *text;
	struct kt_label *next;
};

struct kt_format_expr {
	enum kt_format_op op;
	u32 height;
	u64 number;
	const char *text; /* a name, or a string that is already escaped */
	const struct kt_field *field;
	const struct kt_label *labels;
	const struct kt_format_expr *a, *b, *c;
};

/* One conversion, such as %-8llx or %pI4. */
struct kt_spec {
	char conversion; /* 0 for none */
	char extension[8];
	bool left, zero, plus, space, alternate;
	bool star_width, star_precision;
	u8 bytes;	      /* that the length modifier keeps */
	bool is_long;	      /* that modifier is l or z */
	int width, precision; /* -1 for none */
};

enum kt_step_kind {
	KT_STEP_END,
	KT_STEP_GENERAL,
	KT_STEP_QUOTED, /* a string that a probe may have failed to fetch */
	KT_STEP_RAW,
	KT_STEP_BPRINT,
	/* A plain field under a plain conversion. */
	KT_STEP_SIGNED,
	KT_STEP_UNSIGNED,
	KT_STEP_HEX,
};

/* Some text, and then a value. */
struct kt_format_step {
	enum kt_step_kind kind;
	u32 literal_len;
	const char *literal;
	u32 offset, size; /* of a plain field */
	struct kt_spec spec;
	const struct kt_format_expr *value, *width, *precision;
};

/* What the formats of one trace share. */
struct kt_formats {
	struct kt_trace *trace;
	struct kt_arena arena;
	struct kt_map compiled; /* by event serial and rawness */
	struct kt_kallsyms *kallsyms;
	struct kt_map strings; /* printk formats and other kernel strings, by address */
	bool sought_kallsyms, sought_strings;
	bool swap;
	u8 long_size;
};

struct kt_body_format {
	const struct kt_formats *shared;
	bool understood;
	const struct kt_format_step *steps;
};

struct kt_format_run {
	const struct kt_formats *shared;
	const struct kt_record *rec;
	struct kt_format_cache *cache; /* or NULL */
	struct kt_buf *out;
};

struct kt_print_fmt {
	const char *format;
	const struct kt_format_expr *args[KT_FORMAT_MAX_ARGS];
	size_t nr_args;
};

/* compile.c: what trace-cmd takes a name such as `jiffies` to stand for. */
u64 kt_address_of_name(struct kt_formats *shared, const char *name);

/* parse.c. False if @text, the line after "print fmt:", is not understood. */
bool kt_print_fmt_parse(struct kt_formats *shared, const struct kt_event *event, const char *text,
			struct kt_print_fmt *fmt);
/* Undoes C's escapes, in place. */
void kt_c_unescape(char *s);

/* eval.c */
u64 kt_expr_number(const struct kt_format_run *run, const struct kt_format_expr *expr);
/* At most @limit bytes of a traced string, if that is not negative. */
void kt_expr_text(const struct kt_format_run *run, const struct kt_format_expr *expr, int limit);
bool kt_expr_bytes(const struct kt_format_run *run, const struct kt_format_expr *expr,
		   struct kt_value *value);
const char *kt_kernel_string(const struct kt_formats *shared, u64 addr);

/* spec.c. @at is just past the percent sign. Returns where the conversion ends. */
const char *kt_spec_parse(const char *at, struct kt_spec *spec);
void kt_spec_set_width(struct kt_spec *spec, u64 width);
void kt_spec_number(const struct kt_format_run *run, const struct kt_spec *spec, u64 value);
/* Pads what was appended since @start. */
void kt_spec_pad(const struct kt_spec *spec, struct kt_buf *out, size_t start);
void kt_put_function(const struct kt_format_run *run, u64 addr, bool with_offset);

/* pointer.c: the %p extensions that print what is pointed to. */
bool kt_spec_dereferences(const struct kt_spec *spec);
void kt_spec_pointee(const struct kt_format_run *run, const struct kt_spec *spec, const u8 *bytes,
		     size_t len);
void kt_put_hex_bytes(struct kt_buf *out, const u8 *bytes, size_t len, const char *between);

/* bprint.c: a trace_printk() format over its packed arguments. */
void kt_put_bprint(const struct kt_format_run *run, u64 format_addr, const struct kt_value *packed);

/* Text memos: find gives true after appending; keep saves what was appended since @start. */
bool kt_memo_find(const struct kt_format_run *run, const void *of, u64 value);
void kt_memo_keep(const struct kt_format_run *run, const void *of, u64 value, size_t start);

#endif
