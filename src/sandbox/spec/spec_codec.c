/* Copies, frees and stores the values of a spec, as the table of settings directs. */
#include "sandbox/spec/setting.h"

_Static_assert(offsetof(struct vitro_spec, config) == 0, "a field's offset also applies to config");

static void wire_field(struct wire *wire, struct spec_field field, void *object)
{
	void *value = (char *)object + field.offset;

	switch (field.type) {
	case FIELD_NONE:
		break;
	case FIELD_BOOL:
		wire_bool(wire, value);
		break;
	case FIELD_U32:
		wire_u32(wire, value);
		break;
	case FIELD_U64:
		wire_u64(wire, value);
		break;
	case FIELD_TEXT:
		wire_string(wire, value);
		break;
	case FIELD_LIST:
		wire_strlist(wire, value);
		break;
	}
}

static void share_codec(struct wire *wire, void *object)
{
	struct share *share = object;

	wire_string(wire, &share->source);
	wire_string(wire, &share->target);
	wire_bool(wire, &share->writable);
	wire_u32(wire, &share->origin);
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

static void wire_positions(struct wire *wire, struct sandbox_config *config, size_t first,
			   size_t last)
{
	for (size_t position = first; position <= last; position++)
		for (size_t i = 0; i < setting_count; i++)
			if (setting_table[i].stored_at == position)
				wire_field(wire, setting_table[i].field, config);
}

/* Stored sandboxes fix the order of this list. A new setting needs no line in it. */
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
	wire_positions(wire, config, 1, 4);
	wire_u64(wire, &config->timeout_ms);
	wire_positions(wire, config, 5, 8);
	wire_strlist(wire, &config->tools);
	wire_positions(wire, config, 9, setting_count);
}

void spec_codec(struct wire *wire, void *object)
{
	struct vitro_spec *spec = object;

	sandbox_config_codec(wire, &spec->config);
	bound_secrets_codec(wire, &spec->bound_secrets);
	for (size_t i = 0; i < setting_count; i++) {
		const struct vitro_setting *setting = &setting_table[i];

		if (setting->codec)
			setting->codec(wire, spec);
		else if (setting->field.offset >= sizeof(spec->config))
			wire_field(wire, setting->field, spec);
	}
}

void sandbox_config_release(struct sandbox_config *config)
{
	wire_free(sandbox_config_codec, config);
}
