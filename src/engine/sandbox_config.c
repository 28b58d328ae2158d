#include "engine/sandbox_config.h"

#include <string.h>

static void share_codec(struct wire *wire, void *object)
{
	struct share *share = object;

	wire_string(wire, &share->source);
	wire_string(wire, &share->target);
	wire_bool(wire, &share->writable);
}

static void tmpfs_codec(struct wire *wire, void *object)
{
	struct tmpfs *tmpfs = object;

	wire_string(wire, &tmpfs->target);
	wire_u64(wire, &tmpfs->size);
	wire_u32(wire, &tmpfs->mode);
	wire_u32(wire, &tmpfs->uid);
	wire_u32(wire, &tmpfs->gid);
	wire_bool(wire, &tmpfs->noexec);
	wire_bool(wire, &tmpfs->read_only);
}

static void port_codec(struct wire *wire, void *object)
{
	struct port *port = object;

	wire_u32(wire, &port->host);
	wire_u32(wire, &port->sandbox);
}

void sandbox_config_codec(struct wire *wire, void *object)
{
	struct sandbox_config *config = object;

	wire_string(wire, &config->engine);
	wire_string(wire, &config->image);
	wire_string(wire, &config->rootfs);
	wire_string(wire, &config->runtime);
	wire_nested(wire, settings_codec, &config->settings);
	WIRE_ARRAY(wire, share_codec, config->shares, config->share_count);
	WIRE_ARRAY(wire, tmpfs_codec, config->tmpfs, config->tmpfs_count);
	WIRE_ARRAY(wire, port_codec, config->ports, config->port_count);
	wire_bool(wire, &config->asks_for_network);
	wire_nested(wire, allow_list_codec, &config->allowed);
	wire_bool(wire, &config->is_on_host);
	wire_string(wire, &config->cluster.context);
	wire_string(wire, &config->cluster.namespace);
	wire_strlist(wire, &config->cluster.node_selectors);
	wire_bool(wire, &config->cluster.accepts_open_network);
	wire_u64(wire, &config->timeout_ms);
}

bool is_host_image(const struct sandbox_config *config)
{
	return config->image && strcmp(config->image, HOST_IMAGE) == 0;
}

bool has_host_files(const struct sandbox_config *config)
{
	return config->is_on_host || is_host_image(config);
}
