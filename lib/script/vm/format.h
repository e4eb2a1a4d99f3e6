/* The print family. Formats are literals, so they are taken apart at compile time. */
#ifndef KT_VM_FORMAT_H
#define KT_VM_FORMAT_H

#include "script/vm/vm.h"

struct kt_printf_format;

/* Has each pointer that %m or %M prints read through __bytes(). Before names are resolved. */
void kt_format_read_memory(struct kt_compiler *cc, struct kt_node *print);
/* The type that each kid of the KT_N_PRINT must have; KT_UNTYPED where any will do. */
enum kt_script_type *kt_format_types(struct kt_compiler *cc, const struct kt_node *print);
/* Once the types are known. */
const struct kt_printf_format *kt_format_compile(struct kt_compiler *cc,
						 const struct kt_node *print);
/*
 * @args are the kids after the format or separator; a histogram's has its struct kt_stats in @s.
 * With @careful, control characters that are computed come out escaped.
 */
void kt_format_apply(const struct kt_printf_format *format, const struct kt_val *args, bool careful,
		     struct kt_buf *out);

#endif
