/* Private to the decoder: the values in structures that have a notation of their own. */
#ifndef KT_SYSCALL_FORMS_H
#define KT_SYSCALL_FORMS_H

#include "trace/decode/syscall/shapes.h"

kt_form kt_form_address, kt_form_bits, kt_form_device, kt_form_fsid, kt_form_groups,
	kt_form_handler, kt_form_limit, kt_form_loads, kt_form_network, kt_form_option,
	kt_form_sigset, kt_form_socket_path, kt_form_text, kt_form_wait_status;

/* In quotes, with C's escapes for all but printable ASCII; or with @hex, for every byte. */
void kt_quote_bytes(struct kt_buf *out, const u8 *bytes, size_t len, bool hex);
/* {"text":...,"hex":...}, and "cut":true if there was more. */
void kt_json_bytes(struct kt_buf *out, const u8 *bytes, size_t len, bool cut);

#endif
