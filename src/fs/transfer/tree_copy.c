#include "fs/transfer/tree_copy.h"

#include "fs/transfer/extractor.h"
#include "fs/transfer/sender.h"

int tree_copy(int from_dir, int to_dir, struct vitro_error *err)
{
	const struct sender_options from = { .label = "/", .layer = true, .skip_forbidden = true };
	const struct placer_options to = { .policy = PLACE_MERGED, .dir = to_dir, .label = "/" };
	AUTO_SINK struct sink *placer = NULL;

	TRY(placer_new(&to, &placer, err));
	return sender_run(from_dir, ".", &from, placer, err);
}
