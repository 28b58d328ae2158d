#include "fs/transfer/tree_copy.h"

#include "fs/transfer/extractor.h"
#include "fs/transfer/sender.h"

int tree_copy(int from_dir, int to_dir, struct vitro_error *err)
{
	const struct sender_options from = { .label = "/", .layer = true, .skip_forbidden = true };
	const struct extractor_options to = { .policy = EXTRACT_MERGED,
					      .dir = to_dir,
					      .label = "/" };
	AUTO_SINK struct sink *extractor = NULL;

	TRY(extractor_new(&to, &extractor, err));
	return sender_run(from_dir, ".", &from, extractor, err);
}
