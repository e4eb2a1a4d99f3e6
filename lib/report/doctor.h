/* Which features work on this machine, and why the others do not. Changes nothing. */
#ifndef KT_DOCTOR_H
#define KT_DOCTOR_H

#include "report/doc/table.h"

/* Adds the table "checks", and returns whether anything can be traced. */
bool kt_doctor(struct kt_doc *doc);

#endif
