#include "fs/tar/libarchive.h"

int libarchive_load(struct libarchive *lib, struct vitro_error *err)
{
	return dynamic_load(LIBARCHIVE_FILE, LIBARCHIVE_FUNCTIONS(DYNAMIC_NAME), lib, err);
}

const char *libarchive_reason(const struct libarchive *lib, struct archive *archive)
{
	const char *reason = lib->archive_error_string(archive);

	return reason ? reason : "it is damaged";
}
