#include "symbols/clone.h"

#include <ctype.h>

static const struct {
	const char *word;
	enum kt_clone_kind kind;
	bool numbered; /* else Go's main.part would be taken for a piece of main */
} suffixes[] = {
	{ ".isra", KT_CLONE_COPY, true },	 { ".constprop", KT_CLONE_COPY, true },
	{ ".specialized", KT_CLONE_COPY, true }, { ".part", KT_CLONE_PART, true },
	{ ".cold", KT_CLONE_COLD, false },	 { ".llvm", KT_CLONE_NONE, true },
	{ ".lto_priv", KT_CLONE_NONE, true },	 { ".__uniq", KT_CLONE_NONE, true },
	{ ".localalias", KT_CLONE_NONE, false },
};

enum kt_clone_kind kt_clone_kind(const char *symbol, size_t *len)
{
	enum kt_clone_kind kind = KT_CLONE_NONE;

	*len = strlen(symbol);
	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
			const char *after;

			if (!kt_starts_with(dot, suffixes[i].word))
				continue;
			after = dot + strlen(suffixes[i].word);
			if (*after ? *after != '.' || !isxdigit((u8)after[1]) :
				     suffixes[i].numbered)
				continue;
			kind = kt_max(kind, suffixes[i].kind);
			*len = kt_min(*len, (size_t)(dot - symbol));
		}
	}
	return kind;
}
