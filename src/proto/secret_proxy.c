#include "proto/secret_proxy.h"

#include "net/allow_list.h"

bool bound_hosts_have(const struct strlist *hosts, const struct endpoint *target)
{
	return allow_list_has_name(&(struct allow_list){ .rules = *hosts }, target);
}

void bound_secret_codec(struct wire *wire, void *object)
{
	struct bound_secret *secret = object;

	wire_string(wire, &secret->name);
	wire_strlist(wire, &secret->hosts);
	wire_string(wire, &secret->placeholder);
	wire_string(wire, &secret->value);
}

void bound_secrets_codec(struct wire *wire, void *object)
{
	struct bound_secrets *secrets = object;

	WIRE_ARRAY(wire, bound_secret_codec, secrets->items, secrets->count);
}

void secret_proxy_config_codec(struct wire *wire, void *object)
{
	struct secret_proxy_config *config = object;

	bound_secrets_codec(wire, &config->secrets);
	wire_buffer(wire, &config->trusted);
}

void certificate_codec(struct wire *wire, void *object)
{
	wire_buffer(wire, object);
}

void handoff_codec(struct wire *wire, void *object)
{
	struct handoff *handoff = object;
	uint32_t port = handoff->target.port;

	wire_text(wire, handoff->target.host, sizeof(handoff->target.host));
	wire_u32(wire, &port);
	handoff->target.port = (uint16_t)port;
	wire_bool(wire, &handoff->is_loopback);
	wire_buffer(wire, &handoff->early);
}

void secret_use_codec(struct wire *wire, void *object)
{
	struct secret_use *use = object;

	wire_text(wire, use->name, sizeof(use->name));
	wire_bool(wire, &use->is_tls);
}
