#include "outputs.h"

#include "report/calltree/calltree.h"

int sort_outputs(const kt_strings *paths, struct kt_err *err)
{
	kt_vec_for_each(paths, path) {
		if (kt_calltree_writes(*path)) {
			if (kt_session_writes(cli_session, *path))
				return -ENOMEM;
		} else if (!kt_ends_with(*path, ".dat")) {
			return kt_mistake(
				err,
				"cannot tell what to put in '%s'; end the name in .prof, .callgrind, "
				".svg, .html, .folded, .pb.gz or .dat",
				*path);
		} else if (cli_session->plan->output || cli_session->inputs.len) {
			return kt_mistake(err, "%s would be a second copy of the recording; use cp",
					  *path);
		} else {
			cli_session->plan->output = *path;
		}
	}
	return 0;
}
