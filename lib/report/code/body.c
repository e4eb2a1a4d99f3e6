#include "report/code/body.h"

void kt_body_fini(struct kt_body *body)
{
	kt_vec_fini(&body->steps);
}

bool kt_body_has_target(const struct kt_body *body, const struct kt_insn *insn)
{
	return (insn->kind == KT_INSN_JUMP || insn->kind == KT_INSN_CONDITIONAL) &&
	       insn->target - body->image.addr < body->image.size;
}

/* After bytes that cannot be decoded it goes on at the next spot, so that no weight is left out. */
static int read_steps(struct kt_decoder *decoder, const struct kt_routine *routine,
		      struct kt_body *body)
{
	const struct kt_code_image *image = &body->image;
	struct kt_code_spot *const *spot = routine->spots.items, *const *end =
									 spot + routine->spots.len;
	bool in_step = decoder;

	for (u64 at = 0; spot < end || (in_step && at < image->size);) {
		struct kt_code_step *step = kt_vec_add(&body->steps);

		if (!step)
			return -ENOMEM;
		step->offset = at = in_step ? at : (*spot)->offset;
		/* What is known of a call is its last byte, where no instruction starts. */
		in_step = decoder && at < image->size && (in_step || (*spot)->count) &&
			  kt_insn_decode(decoder, image->bytes + at, image->size - at,
					 image->addr + at, &step->insn);
		if (!in_step)
			step->insn = (struct kt_insn){ 0 };
		for (at += step->insn.len ?: 1; spot < end && (*spot)->offset < at; spot++) {
			step->spot = step->spot ?: *spot;
			step->self += (*spot)->self;
			step->count += (*spot)->count;
			step->calls += (*spot)->calls;
		}
	}
	return 0;
}

static void mark_targets(struct kt_body *body)
{
	kt_vec_for_each(&body->steps, step)
		if (kt_body_has_target(body, &step->insn))
			body->steps
				.items[kt_vec_count_up_to(&body->steps, offset,
							  step->insn.target - body->image.addr) -
				       1]
				.is_target = true;
}

int kt_body_read(struct kt_code_reader *reader, const struct kt_routine *routine,
		 struct kt_body *body)
{
	struct kt_decoder *decoder = NULL;
	int rc = kt_code_image_find(reader, routine, &body->image, &body->missing);

	rc = rc ?: kt_decoder_open(body->image.machine, &decoder, &body->missing);
	if (rc == -ENOMEM)
		return rc;
	if (rc)
		body->image = (struct kt_code_image){ 0 };
	rc = read_steps(decoder, routine, body);
	kt_decoder_close(decoder);
	mark_targets(body);
	return rc;
}
