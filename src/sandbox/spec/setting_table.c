/* Every sandbox setting, declared once. setting.h explains the columns. */
#include <inttypes.h>
#include <string.h>

#include "base/text/flag_value.h"
#include "sandbox/spec/setting.h"

#define ANY_SANDBOX (VITRO_FOR_RUN | VITRO_FOR_START)

static int add_wait_port(struct vitro_spec *spec, uint64_t port, struct vitro_error *err)
{
	return vitro_spec_add_wait_port(spec, (uint16_t)port, spec->wait_timeout_ms, err);
}

/* It also applies to the ports that were added before, so the order of the two does not matter. */
static int set_wait_timeout(struct vitro_spec *spec, uint64_t ms, struct vitro_error *err)
{
	(void)err;
	spec->wait_timeout_ms = ms;
	for (size_t i = 0; i < spec->wait_port_count; i++)
		spec->wait_ports[i].timeout_ms = ms;
	return 0;
}

static void wait_ports_codec(struct wire *wire, void *object)
{
	struct vitro_spec *spec = object;

	WIRE_ARRAY(wire, wait_port_codec, spec->wait_ports, spec->wait_port_count);
}

/* An allow-list shows under "allow-host" instead. */
static int describe_network(const struct sandbox_config *config, struct strlist *values)
{
	return config->settings.network == NETWORK_OUTBOUND ? strlist_add(values, "1") : 0;
}

static int add_port(struct vitro_spec *spec, const char *text, struct vitro_error *err)
{
	uint16_t host_port, sandbox_port;

	TRY(value_parse_publish(text, &host_port, &sandbox_port, err));
	return vitro_spec_add_port(spec, host_port, sandbox_port, err);
}

static int describe_ports(const struct sandbox_config *config, struct strlist *values)
{
	for (size_t i = 0; i < config->port_count; i++)
		TRY(strlist_take(values, format_text("%u:%u", config->ports[i].host,
						     config->ports[i].sandbox)));
	return 0;
}

static int set_project(struct vitro_spec *spec, const char *text, struct vitro_error *err)
{
	AUTO_PAIR struct pair paths = { 0 };

	TRY(value_parse_copy(text, &paths, err));
	return vitro_spec_set_project(spec, paths.first, paths.second, err);
}

static int add_copy_in(struct vitro_spec *spec, const char *text, struct vitro_error *err)
{
	AUTO_PAIR struct pair paths = { 0 };

	TRY(value_parse_copy(text, &paths, err));
	return vitro_spec_add_copy(spec, paths.first, paths.second, err);
}

static void copies_codec(struct wire *wire, void *object)
{
	struct vitro_spec *spec = object;

	WIRE_ARRAY(wire, copy_codec, spec->copies, spec->copy_count);
}

static int add_volume(struct vitro_spec *spec, const char *text, struct vitro_error *err)
{
	AUTO_PAIR struct pair paths = { 0 };
	bool writable;

	TRY(value_parse_volume(text, &paths, &writable, err));
	return vitro_spec_add_mount(spec, paths.first, paths.second, writable, err);
}

static int add_tmpfs(struct vitro_spec *spec, const char *text, struct vitro_error *err)
{
	AUTO_PAIR struct pair parts = { 0 };

	TRY(value_split(text, strchr(text, ':'), &parts, err));
	return vitro_spec_add_tmpfs(spec, parts.first, parts.second, err);
}

static int describe_tmpfs(const struct sandbox_config *config, struct strlist *values)
{
	for (size_t i = 0; i < config->tmpfs_count; i++) {
		const struct tmpfs *one = &config->tmpfs[i];

		TRY(strlist_take(values, format_text("%s %" PRIu64 " %o %u %u %d %d", one->target,
						     one->size, one->mode, one->uid, one->gid,
						     one->noexec, one->read_only)));
	}
	return 0;
}

const struct vitro_setting setting_table[] = {
	{
		.name = "engine",
		.value_name = "ENGINE",
		.help = "auto (the default), native, docker, podman, kubernetes or local",
		.suggestions = WORDS("auto", "native", "docker", "podman", "kubernetes", "local"),
		.scope = VITRO_FOR_ALL,
		.type = VITRO_SETTING_TEXT,
		.set.text = vitro_spec_set_engine,
		.field = FIELD(config.engine),
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "name",
		.value_name = "NAME",
		.help = "Name the sandbox (default: the first 12 digits of its id)",
		.scope = VITRO_FOR_START,
		.type = VITRO_SETTING_TEXT,
		.set.text = vitro_spec_set_name,
		.field = FIELD(name),
		.resume = RESUME_IGNORES,
	},
	{
		.name = "label",
		.value_name = "KEY=VALUE",
		.help = "Attach a label, which ls and inspect report; repeatable",
		.scope = VITRO_FOR_START,
		.type = VITRO_SETTING_TEXT,
		.is_repeatable = true,
		.set.text = vitro_spec_add_label,
		.field = FIELD(config.labels),
		.stored_at = 9,
		.resume = RESUME_IGNORES,
	},
	{
		.name = "ttl",
		.value_name = "DURATION",
		.help = "Stop the sandbox this long after each start",
		.scope = VITRO_FOR_START,
		.type = VITRO_SETTING_DURATION,
		.set.integer = vitro_spec_set_ttl,
		.field = FIELD(config.settings.ttl_ms),
		.resume = RESUME_IGNORES,
	},
	{
		.name = "wait-port",
		.value_name = "PORT",
		.help = "Wait until this port in the sandbox accepts connections; repeatable",
		.scope = VITRO_FOR_START,
		.type = VITRO_SETTING_PORT,
		.is_repeatable = true,
		.set.integer = add_wait_port,
		.codec = wait_ports_codec,
		.resume = RESUME_IGNORES,
	},
	{
		.name = "wait-timeout",
		.value_name = "DURATION",
		.help = "How long --wait-port waits",
		.scope = VITRO_FOR_START,
		.type = VITRO_SETTING_DURATION,
		.default_value = "30s",
		.set.integer = set_wait_timeout,
		.field = FIELD(wait_timeout_ms),
		.resume = RESUME_IGNORES,
	},
	{
		.name = "image-command",
		.help = "With no PROGRAM, run the image's Entrypoint and Cmd",
		.scope = VITRO_FOR_START,
		.type = VITRO_SETTING_SWITCH,
		.set.on_off = vitro_spec_set_image_command,
		.field = FIELD(image_command),
		.resume = RESUME_IGNORES,
	},
	{
		.name = "image",
		.value_name = "REF",
		.help = "Image to use (default host: this machine's system programs)",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_TEXT,
		.set.text = vitro_spec_set_image,
		.field = FIELD(config.image),
		.resume = RESUME_COMPARES_CONTENT,
	},
	{
		.name = "pull",
		.value_name = "WHEN",
		.help = "When to pull the image: missing (the default), always or never",
		.suggestions = WORDS("missing", "always", "never"),
		.scope = ANY_SANDBOX | VITRO_FOR_BUILD,
		.type = VITRO_SETTING_TEXT,
		.set.text = vitro_spec_set_pull,
		.field = FIELD(fetch.policy),
		.resume = RESUME_IGNORES,
	},
	{
		.name = "rootfs",
		.value_name = "DIR",
		.help = "Use a directory as the root file system; it is never modified",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_TEXT,
		.set.text = vitro_spec_set_rootfs,
		.field = FIELD(config.rootfs),
		.resume = RESUME_COMPARES_CONTENT,
	},
	{
		.name = "runtime",
		.value_name = "NAME",
		.help = "The OCI runtime for Docker or Podman, or a RuntimeClass",
		.scope = ANY_SANDBOX | VITRO_FOR_BUILD,
		.type = VITRO_SETTING_TEXT,
		.set.text = vitro_spec_set_runtime,
		.field = FIELD(config.runtime),
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "memory",
		.letter = 'm',
		.value_name = "SIZE",
		.help = "Memory limit; no swap is allowed",
		.scope = ANY_SANDBOX | VITRO_FOR_BUILD,
		.type = VITRO_SETTING_SIZE,
		.default_value = "2g",
		.set.integer = vitro_spec_set_memory,
		.field = FIELD(config.settings.limits[VITRO_MEMORY].value),
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "cpus",
		.value_name = "NUMBER",
		.help = "CPU limit; may be a fraction",
		.scope = ANY_SANDBOX | VITRO_FOR_BUILD,
		.type = VITRO_SETTING_NUMBER,
		.default_value = "2",
		.set.number = vitro_spec_set_cpus,
		.field = FIELD(config.settings.limits[VITRO_CPUS].value),
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "pids-limit",
		.value_name = "NUMBER",
		.help = "Limit on processes and threads",
		.scope = ANY_SANDBOX | VITRO_FOR_BUILD,
		.type = VITRO_SETTING_COUNT,
		.default_value = "256",
		.set.integer = vitro_spec_set_pids_limit,
		.field = FIELD(config.settings.limits[VITRO_PIDS].value),
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "disk",
		.value_name = "SIZE",
		.help = "Limit on writes outside mounts and tmpfs",
		.scope = ANY_SANDBOX | VITRO_FOR_BUILD,
		.type = VITRO_SETTING_SIZE,
		.default_value = "4g",
		.set.integer = vitro_spec_set_disk,
		.field = FIELD(config.settings.limits[VITRO_DISK].value),
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "network",
		.value_name = "MODE",
		.help = "Network mode: none (the default: loopback only) or outbound",
		.suggestions = WORDS("none", "outbound"),
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_TEXT,
		.set.text = vitro_spec_set_network,
		.resume = RESUME_COMPARES_VALUE,
		.describe = describe_network,
	},
	{
		.name = "allow-host",
		.value_name = "HOST[:PORT]",
		.help = "Allow TCP to this host (default ports: 80 and 443); also accepts *.DOMAIN, *, @npm, @pip and @apt",
		.suggestions = WORDS("@npm", "@pip", "@apt"),
		.scope = ANY_SANDBOX | VITRO_FOR_BUILD,
		.type = VITRO_SETTING_TEXT,
		.is_repeatable = true,
		.set.text = vitro_spec_allow_host,
		.field = FIELD(config.allowed.rules),
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "publish",
		.letter = 'p',
		.value_name = "[127.0.0.1:]HOST_PORT:SANDBOX_PORT",
		.help = "Publish a sandbox port on 127.0.0.1; host port 0 picks a free one",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_TEXT,
		.is_repeatable = true,
		.set.text = add_port,
		.resume = RESUME_COMPARES_VALUE,
		.describe = describe_ports,
	},
	{
		.name = "project",
		.value_name = "DIR[:DST]",
		.help = "Work in a private view of this directory, without its credentials",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_TEXT,
		.set.text = set_project,
		.field = FIELD(config.project.source),
		.stored_at = 6,
		.resume = RESUME_COMPARES_CONTENT,
	},
	{
		.name = "exclude",
		.value_name = "GLOB",
		.help = "Leave matching paths out of the project; repeatable",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_TEXT,
		.is_repeatable = true,
		.set.text = vitro_spec_add_exclude,
		.field = FIELD(config.project.excludes),
		.stored_at = 7,
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "include",
		.value_name = "GLOB",
		.help = "Let matching credentials or excluded paths into the project; repeatable",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_TEXT,
		.is_repeatable = true,
		.set.text = vitro_spec_add_include,
		.field = FIELD(config.project.includes),
		.stored_at = 8,
		.resume = RESUME_COMPARES_VALUE,
	},
	/* This must follow "disk": a pipe is read at once, up to the disk limit. */
	{
		.name = "copy",
		.value_name = "SRC[:DST]",
		.help = "Copy in a file or a directory's contents (default DST: the working directory)",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_TEXT,
		.is_repeatable = true,
		.set.text = add_copy_in,
		.codec = copies_codec,
		.resume = RESUME_COMPARES_CONTENT,
	},
	{
		.name = "volume",
		.letter = 'v',
		.value_name = "SRC:DST[:ro|rw]",
		.help = "Mount a path under the current directory, read-only unless :rw",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_TEXT,
		.is_repeatable = true,
		.set.text = add_volume,
		.resume = RESUME_COMPARES_CONTENT,
	},
	{
		.name = "allow-path",
		.value_name = "DIR",
		.help = "Also allow -v to mount paths under this directory",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_TEXT,
		.is_repeatable = true,
		.set.text = vitro_spec_allow_path,
		.field = FIELD(allowed_paths),
		.resume = RESUME_IGNORES,
	},
	{
		.name = "tool",
		.value_name = "PROGRAM",
		.help = "Bring in a program from your PATH with its installation, read-only; repeatable",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_TEXT,
		.is_repeatable = true,
		.set.text = vitro_spec_add_tool,
		.field = FIELD(config.tool_path),
		.stored_at = 5,
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "read-only",
		.help = "Make the file system read-only, except for /tmp, home and the working directory",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_SWITCH,
		.set.on_off = vitro_spec_set_read_only,
		.field = FIELD(config.settings.read_only),
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "tmpfs",
		.value_name = "PATH[:OPTS]",
		.help = "Mount a tmpfs, such as /cache:size=64m",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_TEXT,
		.is_repeatable = true,
		.set.text = add_tmpfs,
		.resume = RESUME_COMPARES_VALUE,
		.describe = describe_tmpfs,
	},
	{
		.name = "user",
		.letter = 'u',
		.value_name = "USER[:GROUP]",
		.help = "Run as this user, by name or number",
		.scope = ANY_SANDBOX | VITRO_FOR_EXEC,
		.type = VITRO_SETTING_TEXT,
		.set.text = vitro_spec_set_user,
		.field = FIELD(config.settings.user),
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "context",
		.value_name = "NAME",
		.help = "Kubernetes: the context (default: kubectl's)",
		.scope = ANY_SANDBOX | VITRO_FOR_DOCTOR,
		.type = VITRO_SETTING_TEXT,
		.set.text = vitro_spec_set_kube_context,
		.field = FIELD(config.cluster.context),
		.stored_at = 1,
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "namespace",
		.value_name = "NAME",
		.help = "Kubernetes: the namespace (default: the context's)",
		.scope = ANY_SANDBOX | VITRO_FOR_DOCTOR,
		.type = VITRO_SETTING_TEXT,
		.set.text = vitro_spec_set_kube_namespace,
		.field = FIELD(config.cluster.namespace),
		.stored_at = 2,
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "node-selector",
		.value_name = "LABEL=VALUE",
		.help = "Kubernetes: use only nodes with this label; repeatable",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_TEXT,
		.is_repeatable = true,
		.set.text = vitro_spec_add_node_selector,
		.field = FIELD(config.cluster.node_selectors),
		.stored_at = 3,
		.resume = RESUME_COMPARES_VALUE,
	},
	{
		.name = "accept-open-network",
		.help = "Kubernetes: run even if the pod's network may not be isolated",
		.scope = ANY_SANDBOX,
		.type = VITRO_SETTING_SWITCH,
		.set.on_off = vitro_spec_set_accept_open_network,
		.field = FIELD(config.cluster.accepts_open_network),
		.stored_at = 4,
		.resume = RESUME_COMPARES_VALUE,
	},
};

const size_t setting_count = ARRAY_SIZE(setting_table);
