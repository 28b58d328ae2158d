#include "project/credentials.h"

#include <string.h>

#include "fs/path.h"

int credential_filter_rejects(struct credential_filter *filter, const char *path, uint64_t size,
			      struct vitro_error *err)
{
	(void)filter, (void)err;
	return size > 0 && strcmp(path_last_name(path), ".env") == 0;
}

void credential_filter_release(struct credential_filter *filter)
{
	filter->source = NULL;
}
