/* Our reading of format files, against libtraceevent's. */
#include <traceevent/event-parse.h>

#include "support/unit.h"
#include "trace/own.h"

static const char format[] = "name: mixed\nID: 77\nformat:\n"
			     "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
			     "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
			     "\tfield:char comm[8];\toffset:8;\tsize:8;\tsigned:0;\n"
			     "\tfield:short delta;\toffset:16;\tsize:2;\tsigned:1;\n"
			     "\tfield:__u8 addr[2];\toffset:18;\tsize:2;\tsigned:0;\n"
			     "\tfield:__data_loc char[] path;\toffset:20;\tsize:4;\tsigned:0;\n"
			     "\tfield:const char * where;\toffset:24;\tsize:8;\tsigned:0;\n"
			     "\tfield:__rel_loc char[] note;\toffset:32;\tsize:4;\tsigned:0;\n"
			     "\nprint fmt: \"%s\", REC->comm\n";

static void assert_same_as_library(const struct kt_event *event)
{
	struct tep_handle *tep = tep_alloc();
	struct tep_event *theirs;

	tep_set_long_size(tep, 8);
	assert_int_equal(tep_parse_format(tep, &theirs, event->format, event->format_len, "s"), 0);
	assert_int_equal(event->fields.len, theirs->format.nr_common + theirs->format.nr_fields);
	kt_vec_for_each(&event->fields, it) {
		const struct kt_field *ours = *it;
		const struct tep_format_field *field = tep_find_any_field(theirs, ours->name);

		assert_non_null(field);
		assert_int_equal(ours->offset, field->offset);
		assert_int_equal(ours->size, field->size);
		assert_int_equal(ours->is_signed, !!(field->flags & TEP_FIELD_IS_SIGNED));
		assert_int_equal(ours->type != KT_TYPE_INT, !!(field->flags & TEP_FIELD_IS_ARRAY));
	}
	tep_free(tep);
}

TEST(fields_match_the_library)
{
	struct kt_err err = { 0 };
	struct kt_schema schema;

	kt_schema_init(&schema);
	assert_ok(kt_schema_parse(&schema, "s", format, strlen(format), NULL, &err), &err);
	assert_ok(kt_own_register(&schema, &err), &err);
	assert_int_equal(schema.events.len, 5);
	kt_vec_for_each(&schema.events, event)
		assert_same_as_library(*event);
	kt_schema_fini(&schema);
}

TEST(our_events_give_way_to_a_probe_with_the_same_id)
{
	KT_AUTO_BUF struct kt_buf text = { 0 }, data = { 0 };
	struct kt_schema kernel, schema;
	struct kt_record rec = { 0 };
	struct kt_event *probe;
	int id;

	kt_schema_init(&kernel);
	kt_schema_init(&schema);
	assert_int_equal(kt_own_register(&schema, NULL), 0);
	id = kt_schema_find(&schema, KT_OWN_SYSTEM, "sample")->id;
	kt_own_format(&text, "probe", id, "", "\"\"");
	assert_int_equal(kt_schema_parse(&kernel, "kprobe", text.data, text.len, &probe, NULL), 0);
	assert_int_equal(kt_schema_borrow(&schema, probe), 0);
	assert_ptr_equal(kt_schema_by_id(&schema, (u32)id), probe);

	kt_own_sample(&data, 7, 0, true, 1, 1, 0);
	kt_own_stamp(&schema, data.data);
	rec.data = data.data;
	rec.size = (u32)data.len;
	assert_true(kt_record_decode(&rec, &schema));
	assert_string_equal(rec.event->name, "sample");
	assert_contains(rec.event->format, "\nID: 65535\n");
	assert_same_as_library(rec.event);
	kt_schema_fini(&schema);
	kt_schema_fini(&kernel);
}

TEST(values_stay_inside_the_record)
{
	static const char data[] = "M\0\0\0\7\0\0\0cat\0\0\0\0\0\xfe\xff\1\2\x24\0\3\0"
				   "\0\0\0\0\0\0\0\0\3\0\2\0/x\0y";
	struct kt_record rec = { .data = data, .size = sizeof(data) };
	struct kt_err err = { 0 };
	struct kt_schema schema;
	struct kt_event *event;
	char text[8];

	kt_schema_init(&schema);
	assert_ok(kt_schema_parse(&schema, "s", format, strlen(format), &event, &err), &err);
	assert_true(kt_record_decode(&rec, &schema));
	assert_int_equal(rec.tid, 7);
	assert_int_equal(kt_field_int(kt_event_field(event, "delta"), &rec), -2);
	assert_string_equal(kt_field_copy(kt_event_field(event, "comm"), &rec, text, 8), "cat");
	assert_string_equal(kt_field_copy(kt_event_field(event, "path"), &rec, text, 8), "/x");
	assert_string_equal(kt_field_copy(kt_event_field(event, "note"), &rec, text, 8), "y");
	for (rec.size = 0; rec.size < sizeof(data); rec.size++) {
		kt_vec_for_each(&event->fields, field) {
			struct kt_value value;

			if (kt_field_value(*field, &rec, &value) && value.bytes)
				assert_true(value.bytes + value.len <= data + rec.size);
		}
	}
	assert_int_equal(kt_event_no_field(event, "pth", &err), -EINVAL);
	assert_contains(err.msg, "did you mean 'path'? Its fields: comm, delta");
	kt_schema_fini(&schema);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_match_the_library),
		cmocka_unit_test(our_events_give_way_to_a_probe_with_the_same_id),
		cmocka_unit_test(values_stay_inside_the_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
