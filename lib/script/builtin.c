/* Reads the signatures of built-ins. */
#include "base/words.h"
#include "script/front.h"

static enum kt_script_type take_type(const char **text)
{
	enum kt_script_type type = KT_UNTYPED;

	*text += strspn(*text, " ");
	*text += kt_name_length(*text);
	if (**text == ':') {
		type = (*text)[1] == 's' ? KT_STRING : KT_LONG;
		*text += 1 + kt_name_length(*text + 1);
	}
	return type;
}

void kt_signature_parse(const struct kt_builtin *builtin, struct kt_script_signature *signature)
{
	const char *text = builtin->signature;

	*signature = (struct kt_script_signature){ .type = take_type(&text) };
	while (*text && *text != ')' && text[1] != ')' &&
	       signature->count < ARRAY_SIZE(signature->params)) {
		text++;
		signature->params[signature->count++] = take_type(&text);
		if (*text == '?')
			text++;
		else
			signature->required = signature->count;
	}
}

bool kt_builtin_is(const struct kt_builtin *builtin, const char *name)
{
	return builtin && kt_starts_with(builtin->signature, name) &&
	       strchr(":(", builtin->signature[strlen(name)]);
}
