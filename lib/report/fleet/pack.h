/* A document as bytes, with nothing rounded or left out, for another ktrace to draw. */
#ifndef KT_FLEET_PACK_H
#define KT_FLEET_PACK_H

#include "report/doc/table.h"

void kt_doc_pack(const struct kt_doc *doc, struct kt_buf *out);
/*
 * Fills the empty @doc, and notes its doubts in @doubts, to which it then points. The bytes are not
 * trusted. Returns 0, -EBADMSG or -ENOMEM.
 */
int kt_doc_unpack(const char *bytes, size_t len, struct kt_doc *doc, struct kt_doubts *doubts);

#endif
