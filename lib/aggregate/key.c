/* The names that numbers in keys stand for. */
#include "aggregate/hist.h"
#include "trace/decode/syscall/stream.h"
#include "trace/stack/symbolize.h"

bool kt_hist_key_name(struct kt_trace *trace, const struct kt_hist_field *field, u64 number,
		      struct kt_buf *out)
{
	const struct kt_syscall *call;
	struct kt_symbol symbol;

	if (field->style == KT_KEY_SYMBOL) {
		symbol = kt_symbolize_kernel(trace, number, false);
		kt_symbol_print(out, &symbol, number);
	} else if (field->style == KT_KEY_SYSCALL && number / KT_COMPAT_NR == 1) {
		kt_buf_printf(out, KT_COMPAT_NAME, (s64)(u32)number);
	} else if (field->style == KT_KEY_SYSCALL &&
		   (call = kt_syscall_by_nr(kt_abi_of_trace(trace), (s64)number))) {
		kt_buf_puts(out, call->name);
	} else if (field->style == KT_KEY_SYSCALL && field->of_return && (s64)number == -1) {
		kt_buf_puts(out, "rt_sigreturn"); /* it wipes its number, lest it be restarted */
	} else {
		return false;
	}
	return true;
}
