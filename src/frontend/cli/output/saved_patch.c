#include "frontend/cli/output/saved_patch.h"

#include <fcntl.h>
#include <string.h>

#include "base/buffer.h"
#include "frontend/cli/output/message.h"

int save_patch(const struct vitro_changes *changes, struct vitro_error *err)
{
	const char *directory = getenv("TMPDIR");
	AUTO_FREE char *path =
		format_text("%s/vitro-XXXXXX.patch", directory && *directory ? directory : "/tmp");
	AUTO_CLOSE int fd = path ? mkostemps(path, strlen(".patch"), O_CLOEXEC) : -1;

	if (fd < 0)
		return error_from_errno(err, "cannot save the changes in a temporary file");
	TRY(vitro_changes_write_patch(changes, VITRO_PATCH_EXACT, fd, err));
	print_message("the changes to the project are saved in %s", path);
	return 0;
}
