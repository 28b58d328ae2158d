#include "init/unpack.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "image/bounds.h"
#include "transfer/placer.h"
#include "transfer/stream.h"

/* Records carry no extended attributes, so a layer has no way to speak to the overlay itself. */
int unpack_layer(int dir, int pipe, struct vitro_error *err)
{
	struct placer_options options = {
		.policy = PLACE_LAYER,
		.dir = dir,
		.label = "/",
		.max_bytes = IMAGE_MAX_BYTES,
		.max_entries = IMAGE_MAX_ENTRIES,
		.max_bytes_name = "the limit on a layer",
	};
	AUTO_SINK struct sink *placer = NULL;

	TRY(placer_new(&options, &placer, err));
	TRY(stream_read(pipe, -1, placer, err));
	/* As under Docker, no layer has a say about / itself. Its owner must be able to look in. */
	if (fchownat(dir, ".", geteuid(), getegid(), 0) < 0 || fchmodat(dir, ".", 0755, 0) < 0)
		return error_from_errno(err, "cannot finish the layer");
	return 0;
}
