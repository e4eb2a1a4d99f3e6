/* SystemTap's floating point, in which a number holds the bits of a double. */
#include <math.h>

#include "script/builtin.h"

static double argument(const struct kt_call *call, u32 i)
{
	double value;

	memcpy(&value, &call->args[i].n, sizeof(value));
	return value;
}

static int return_double(struct kt_call *call, double value)
{
	memcpy(&call->result.n, &value, sizeof(value));
	return 0;
}

/* The variant is the operator. */
static int fn_operate(struct kt_call *call)
{
	double a = argument(call, 0), b = argument(call, 1);

	switch (call->node->builtin->variant) {
	case KT_OP_ADD:
		return return_double(call, a + b);
	case KT_OP_SUB:
		return return_double(call, a - b);
	case KT_OP_MUL:
		return return_double(call, a * b);
	case KT_OP_DIV:
		return return_double(call, a / b);
	case KT_OP_MOD:
		return return_double(call, remainder(a, b));
	case KT_OP_LT:
		return kt_return_long(call, a < b);
	case KT_OP_LE:
		return kt_return_long(call, a <= b);
	default:
		return kt_return_long(call, a == b);
	}
}

static int fn_sqrt(struct kt_call *call)
{
	return return_double(call, sqrt(argument(call, 0)));
}

static int fn_from_long(struct kt_call *call)
{
	return return_double(call, (double)call->args[0].n);
}

static int fn_from_float(struct kt_call *call)
{
	u32 bits = (u32)call->args[0].n;
	float value;

	memcpy(&value, &bits, sizeof(value));
	return return_double(call, value);
}

static int fn_from_string(struct kt_call *call)
{
	char *end;
	double value = strtod(call->args[0].s, &end);

	if (end == call->args[0].s)
		return kt_vm_error(call->vm, "string_to_fp() found no number in \"%s\"", end);
	return return_double(call, value);
}

static int fn_to_string(struct kt_call *call)
{
	if ((u64)call->args[1].n > 100)
		return kt_vm_error(call->vm, "fp_to_string() takes 0 to 100 decimals");
	return kt_return_printf(call, "%.*f", (int)call->args[1].n, argument(call, 0));
}

static double round_to_odd(double value)
{
	return fmod(floor(value), 2) != 0 ? floor(value) : ceil(value);
}

static int fn_to_long(struct kt_call *call)
{
	static double (*const modes[])(double) = {
		rint, trunc, floor, ceil, round, round_to_odd, round_to_odd,
	};
	double value;

	if ((u64)call->args[1].n >= ARRAY_SIZE(modes))
		return kt_vm_error(call->vm, "fp_to_long() takes a rounding from 0 to 6");
	value = modes[call->args[1].n](argument(call, 0));
	if (!(value >= -0x1p63 && value < 0x1p63))
		return kt_vm_error(call->vm, "%g does not fit in 64 bits", value);
	return kt_return_long(call, (s64)value);
}

#define OPERATOR(name, op, help)                                                      \
	{                                                                             \
		"fp_" name ":long(a:long, b:long)", fn_operate, help, .variant = (op) \
	}

const struct kt_builtin kt_float_builtins[] = {
	{ "long_to_fp:long(n:long)", fn_from_long,
	  "The number as a double, whose bits the fp functions take and give." },
	{ "string_to_fp:long(text:string)", fn_from_string,
	  "The double that the text starts with." },
	{ "fp32_to_fp64:long(bits:long)", fn_from_float, "The double for the bits of a float." },
	{ "fp_to_string:string(a:long, decimals:long)", fn_to_string, "A double as text." },
	{ "fp_to_long:long(a:long, rounding:long, exact:long)", fn_to_long,
	  "A double rounded: 0 to the nearest and even, 1 toward zero, 2 down, 3 up, 4 to the nearest and away from zero, 6 to odd. exact has no effect." },
	OPERATOR("add", KT_OP_ADD,
		 "The sum; also fp_sub, fp_mul, fp_div, and fp_rem as remainder(3)."),
	OPERATOR("sub", KT_OP_SUB, NULL),
	OPERATOR("mul", KT_OP_MUL, NULL),
	OPERATOR("div", KT_OP_DIV, NULL),
	OPERATOR("rem", KT_OP_MOD, NULL),
	OPERATOR("eq", KT_OP_EQ, "Whether they are equal; also fp_lt and fp_le."),
	OPERATOR("lt", KT_OP_LT, NULL),
	OPERATOR("le", KT_OP_LE, NULL),
	{ "fp_sqrt:long(a:long)", fn_sqrt, "The square root." },
	{ 0 },
};
