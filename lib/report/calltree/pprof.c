/* A call tree as pprof's gzipped protocol buffer. */
#include <zlib.h>

#include "base/escape.h"
#include "report/calltree/formats.h"

/* Field numbers of profile.proto. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	ID = 1,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
};

/* The order of a message's fields is free, so each thing is written when first needed. */
struct pprof {
	const struct kt_calltree *tree;
	struct kt_buf profile;
	struct kt_map strings, mappings, functions, locations; /* each to its number, from 1 */
};

static void put_varint(struct kt_buf *out, u64 value)
{
	for (; value > 0x7f; value >>= 7)
		kt_buf_putc(out, (char)(value | 0x80));
	kt_buf_putc(out, (char)value);
}

static void put_number(struct kt_buf *out, u64 field, u64 value)
{
	put_varint(out, field << 3);
	put_varint(out, value);
}

static void put_bytes(struct kt_buf *out, u64 field, const struct kt_buf *bytes)
{
	put_varint(out, field << 3 | 2);
	put_varint(out, bytes->len);
	kt_buf_add(out, bytes->data, bytes->len);
	out->failed |= bytes->failed;
}

/* Returns whether @key is new. */
static bool number(struct pprof *pprof, struct kt_map *map, const void *key, size_t len, u64 *id)
{
	u64 *slot = kt_map_put(map, key, len);
	bool is_new = slot && !*slot;

	pprof->profile.failed |= !slot;
	if (is_new)
		*slot = map->len;
	*id = slot ? *slot : 0;
	return is_new;
}

static u64 string_id(struct pprof *pprof, const char *text)
{
	KT_AUTO_BUF struct kt_buf escaped = { 0 };
	u64 id = 0;

	if (text && *text && number(pprof, &pprof->strings, text, strlen(text), &id)) {
		kt_escape_terminal(&escaped, text, strlen(text));
		put_bytes(&pprof->profile, PROFILE_STRING, &escaped);
	}
	return id;
}

static u64 mapping_id(struct pprof *pprof, const char *module)
{
	KT_AUTO_BUF struct kt_buf mapping = { 0 };
	u64 id = 0;

	if (*module && number(pprof, &pprof->mappings, module, strlen(module), &id)) {
		put_number(&mapping, ID, id);
		put_number(&mapping, MAPPING_FILE, string_id(pprof, module));
		/* Functions, files, lines and inlined frames: no need to look for the file. */
		for (u64 i = 0; i < 4; i++)
			put_number(&mapping, MAPPING_HAS_FUNCTIONS + i, 1);
		put_bytes(&pprof->profile, PROFILE_MAPPING, &mapping);
	}
	return id;
}

static u64 function_id(struct pprof *pprof, u32 index, const char *file)
{
	const u64 key[] = { index, (uintptr_t)file };
	KT_AUTO_BUF struct kt_buf function = { 0 };
	u64 id;

	if (number(pprof, &pprof->functions, key, sizeof(key), &id)) {
		put_number(&function, ID, id);
		put_number(&function, FUNCTION_NAME,
			   string_id(pprof, pprof->tree->functions.items[index].name));
		put_number(&function, FUNCTION_FILE, string_id(pprof, file));
		put_bytes(&pprof->profile, PROFILE_FUNCTION, &function);
	}
	return id;
}

static u64 location_id(struct pprof *pprof, const struct kt_call_place *place)
{
	KT_AUTO_BUF struct kt_buf location = { 0 };
	KT_AUTO_BUF struct kt_buf line = { 0 };
	u64 id;

	if (number(pprof, &pprof->locations, place, sizeof(*place), &id)) {
		put_number(&line, LINE_FUNCTION, function_id(pprof, place->function, place->file));
		put_number(&line, LINE_NUMBER, place->line);
		put_number(&location, ID, id);
		put_number(&location, LOCATION_MAPPING,
			   mapping_id(pprof, pprof->tree->functions.items[place->function].module));
		put_bytes(&location, LOCATION_LINE, &line);
		put_bytes(&pprof->profile, PROFILE_LOCATION, &location);
	}
	return id;
}

static bool counts_samples(const struct kt_calltree *tree)
{
	return tree->sampled && !tree->compared;
}

static void put_sample(struct pprof *pprof, const struct kt_buf *locations, u64 count, u64 before,
		       u64 weight)
{
	KT_AUTO_BUF struct kt_buf sample = { 0 };

	put_bytes(&sample, SAMPLE_LOCATIONS, locations);
	if (counts_samples(pprof->tree))
		put_number(&sample, SAMPLE_VALUES, count);
	if (pprof->tree->compared)
		put_number(&sample, SAMPLE_VALUES, before);
	put_number(&sample, SAMPLE_VALUES, weight);
	put_bytes(&pprof->profile, PROFILE_SAMPLE, &sample);
}

static void put_samples(struct pprof *pprof)
{
	const struct kt_calltree *tree = pprof->tree;
	const struct kt_call_path *paths = tree->paths.items;
	const struct kt_call_node *nodes = tree->nodes.items;
	KT_AUTO_BUF struct kt_buf ids = { 0 };

	kt_map_for_each(&tree->weights, struct kt_call_weight, stack) {
		ids.len = 0;
		for (u32 at = stack->self ? stack->path : 0; at; at = paths[at].parent)
			put_varint(&ids, location_id(pprof, kt_calltree_place(tree, at)));
		if (ids.len)
			put_sample(pprof, &ids, stack->count, 0, stack->self);
	}
	for (u32 leaf = 1; leaf < tree->before.len; leaf++) {
		u64 before = tree->before.items[leaf].self;

		ids.len = 0;
		for (u32 at = before ? leaf : 0; at; at = nodes[at].parent) {
			u32 function = nodes[at].function;
			struct kt_call_place place = { function, 0,
						       tree->functions.items[function].file };

			put_varint(&ids, location_id(pprof, &place));
		}
		if (ids.len)
			put_sample(pprof, &ids, 0, before, 0);
	}
}

static void put_type(struct pprof *pprof, u64 field, const char *name, enum kt_weight unit)
{
	KT_AUTO_BUF struct kt_buf type = { 0 };

	put_number(&type, TYPE_NAME, string_id(pprof, name));
	put_number(&type, TYPE_UNIT, string_id(pprof, kt_weight_name(unit)));
	put_bytes(&pprof->profile, field, &type);
}

/* Viewers and compilers know a profile by the names that Go gives its types. */
static const char *type_name(const struct kt_calltree *tree)
{
	static const char *const names[][2] = {
		{ "CPU time", "cpu" },
		{ "Wall time", "wall" },
		{ "Blocked time", "delay" },
		{ "allocated", "alloc_space" },
		{ "allocations", "alloc_objects" },
		{ "leaked", "inuse_space" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (kt_streq(tree->what, names[i][0]))
			return names[i][1];
	return tree->what;
}

static void put_header(struct pprof *pprof)
{
	const struct kt_calltree *tree = pprof->tree;
	const char *type = type_name(tree);
	bool has_period = tree->sampled && tree->nr_stacks;

	if (counts_samples(tree))
		put_type(pprof, PROFILE_SAMPLE_TYPE, "samples", KT_WEIGHT_COUNT);
	if (tree->compared)
		put_type(pprof, PROFILE_SAMPLE_TYPE, "before", tree->unit);
	put_type(pprof, PROFILE_SAMPLE_TYPE, type, tree->unit);
	put_number(&pprof->profile, PROFILE_DEFAULT_TYPE, string_id(pprof, type));
	put_type(pprof, PROFILE_PERIOD_TYPE, type, tree->unit);
	/* The kernel varies a counter's period to keep to a frequency, so this is the mean. */
	put_number(&pprof->profile, PROFILE_PERIOD,
		   has_period ? tree->nodes.items->total / tree->nr_stacks : 1);
	put_number(&pprof->profile, PROFILE_TIME, tree->began);
	put_number(&pprof->profile, PROFILE_DURATION, tree->duration);
}

/* Readers take the first mapping for the main program: the outermost code that is no library. */
static void put_main_mapping(struct pprof *pprof)
{
	kt_vec_for_each(&pprof->tree->functions, function) {
		if (*function->module == '/' && !strstr(function->module, ".so")) {
			mapping_id(pprof, function->module);
			return;
		}
	}
}

static void gzip(const struct kt_buf *in, struct kt_buf *out)
{
	z_stream stream = { .next_in = (Bytef *)in->data, .avail_in = (uInt)in->len };

	if (in->failed || in->len > INT32_MAX ||
	    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK) {
		out->failed = true;
		return;
	}
	stream.avail_out = (uInt)deflateBound(&stream, in->len);
	stream.next_out = (Bytef *)kt_buf_room(out, stream.avail_out);
	if (stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END)
		out->len += stream.total_out;
	else
		out->failed = true;
	deflateEnd(&stream);
}

void kt_calltree_pprof(const struct kt_calltree *tree, struct kt_buf *out)
{
	struct pprof pprof = { tree, { 0 }, KT_MAP(u64), KT_MAP(u64), KT_MAP(u64), KT_MAP(u64) };

	put_bytes(&pprof.profile, PROFILE_STRING, &(struct kt_buf){ 0 });
	put_header(&pprof);
	put_main_mapping(&pprof);
	put_samples(&pprof);
	put_number(&pprof.profile, PROFILE_COMMENT, string_id(&pprof, tree->title));
	kt_vec_for_each(&tree->remarks, remark)
		put_number(&pprof.profile, PROFILE_COMMENT, string_id(&pprof, *remark));
	gzip(&pprof.profile, out);
	kt_buf_fini(&pprof.profile);
	kt_map_fini(&pprof.strings);
	kt_map_fini(&pprof.mappings);
	kt_map_fini(&pprof.functions);
	kt_map_fini(&pprof.locations);
}
