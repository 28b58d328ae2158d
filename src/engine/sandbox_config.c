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

void blueprint_codec(struct wire *wire, void *object)
{
	struct blueprint *blueprint = object;

	wire_string(wire, &blueprint->engine);
	wire_string(wire, &blueprint->image);
	wire_string(wire, &blueprint->rootfs);
	wire_string(wire, &blueprint->runtime);
	wire_nested(wire, settings_codec, &blueprint->settings);
	WIRE_ARRAY(wire, share_codec, blueprint->shares, blueprint->share_count);
	WIRE_ARRAY(wire, tmpfs_codec, blueprint->tmpfs, blueprint->tmpfs_count);
	WIRE_ARRAY(wire, port_codec, blueprint->ports, blueprint->port_count);
	wire_bool(wire, &blueprint->asks_for_network);
	wire_nested(wire, allow_list_codec, &blueprint->allowed);
	wire_bool(wire, &blueprint->is_on_host);
	wire_string(wire, &blueprint->cluster.context);
	wire_string(wire, &blueprint->cluster.namespace);
	wire_strlist(wire, &blueprint->cluster.node_selectors);
	wire_bool(wire, &blueprint->cluster.accepts_open_network);
	wire_u64(wire, &blueprint->timeout_ms);
}

bool is_host_image(const struct blueprint *blueprint)
{
	return blueprint->image && strcmp(blueprint->image, HOST_IMAGE) == 0;
}

bool has_host_files(const struct blueprint *blueprint)
{
	return blueprint->is_on_host || is_host_image(blueprint);
}
