#include "engine/sandbox_config.h"

#include <string.h>

bool is_host_image(const struct sandbox_config *config)
{
	return config->image && strcmp(config->image, HOST_IMAGE) == 0;
}

bool has_host_files(const struct sandbox_config *config)
{
	return config->is_on_host || is_host_image(config);
}
