#include "proto/launch.h"

#include <stdio.h>
#include <string.h>

#include "base/frame.h"

const char *controller_name(enum controller controller)
{
	static const char *const names[CONTROLLER_COUNT] = { "memory", "cpu", "cpuacct", "pids",
							     "cpuset" };

	return names[controller];
}

static void id_range_codec(struct wire *wire, void *object)
{
	struct id_range *range = object;

	wire_u32(wire, &range->inside);
	wire_u32(wire, &range->outside);
	wire_u32(wire, &range->count);
}

static void id_map_codec(struct wire *wire, struct id_map *map)
{
	WIRE_ARRAY(wire, id_range_codec, map->ranges, map->count);
	wire_string(wire, &map->program);
}

void id_maps_codec(struct wire *wire, void *object)
{
	struct id_maps *maps = object;

	id_map_codec(wire, &maps->users);
	id_map_codec(wire, &maps->groups);
	wire_bool(wire, &maps->privileged);
}

void plan_node_codec(struct wire *wire, void *object)
{
	struct plan_node *node = object;

	wire_string(wire, &node->path);
	wire_u32(wire, &node->mode);
	wire_buffer(wire, &node->content);
	wire_u32(wire, &node->uid);
	wire_u32(wire, &node->gid);
}

static void overlay_codec(struct wire *wire, void *object)
{
	struct plan_overlay *overlay = object;

	wire_string(wire, &overlay->target);
	wire_strlist(wire, &overlay->lowers);
	wire_bool(wire, &overlay->optional);
	wire_u32(wire, &overlay->number);
	wire_bool(wire, &overlay->is_public);
	wire_bool(wire, &overlay->has_mapped_base);
	wire_strlist(wire, &overlay->hidden);
	wire_bool(wire, &overlay->is_nested);
	wire_u32(wire, &overlay->mode);
	wire_u32(wire, &overlay->uid);
	wire_u32(wire, &overlay->gid);
	wire_bool(wire, &overlay->is_project);
	wire_u32(wire, &overlay->written_count);
}

static void mount_codec(struct wire *wire, void *object)
{
	struct plan_mount *mount = object;

	wire_u32(wire, &mount->kind);
	wire_string(wire, &mount->source);
	wire_string(wire, &mount->target);
	wire_u64(wire, &mount->attributes);
	wire_bool(wire, &mount->maps_ids);
}

void cgroup_location_codec(struct wire *wire, void *object)
{
	struct cgroup_location *place = object;

	wire_u32(wire, &place->version);
	for (size_t i = 0; i < CONTROLLER_COUNT; i++)
		wire_string(wire, &place->paths[i]);
	wire_bool(wire, &place->is_scope);
	wire_bool(wire, &place->is_pending);
}

void scope_members_codec(struct wire *wire, void *object)
{
	struct scope_members *members = object;

	wire_i32(wire, &members->init);
	wire_i32(wire, &members->keeper);
}

static void native_plan_codec(struct wire *wire, struct native_plan *plan)
{
	cgroup_location_codec(wire, &plan->cgroups);
	WIRE_ARRAY(wire, plan_node_codec, plan->nodes, plan->node_count);
	WIRE_ARRAY(wire, overlay_codec, plan->overlays, plan->overlay_count);
	WIRE_ARRAY(wire, mount_codec, plan->mounts, plan->mount_count);
	wire_strlist(wire, &plan->snapshots);
	wire_u32(wire, &plan->uid);
	wire_u32(wire, &plan->gid);
}

static void upstream_codec(struct wire *wire, struct upstream *upstream)
{
	wire_string(wire, &upstream->host);
	wire_u32(wire, &upstream->port);
	wire_string(wire, &upstream->login);
}

static void network_plan_codec(struct wire *wire, struct network_plan *plan)
{
	allow_list_codec(wire, &plan->allowed);
	wire_strlist(wire, &plan->bound_hosts);
	wire_string(wire, &plan->resolver);
	upstream_codec(wire, &plan->http_proxy);
	upstream_codec(wire, &plan->https_proxy);
	wire_strlist(wire, &plan->no_proxy);
	wire_string(wire, &plan->slirp);
}

void plan_codec(struct wire *wire, void *object)
{
	struct plan *plan = object;

	wire_string(wire, &plan->id);
	wire_bool(wire, &plan->takes_commands);
	wire_bool(wire, &plan->has_main);
	settings_codec(wire, &plan->settings);
	WIRE_ARRAY(wire, number_codec, plan->ports, plan->port_count);
	id_maps_codec(wire, &plan->ids);
	network_plan_codec(wire, &plan->network);
	native_plan_codec(wire, &plan->native);
	wire_strlist(wire, &plan->container.attach);
	wire_strlist(wire, &plan->container.kill);
	wire_strlist(wire, &plan->container.env);
	wire_strlist(wire, &plan->container.status_query);
	wire_bool(wire, &plan->container.is_pod);
	container_mounts_codec(wire, &plan->container.mounts);
}

struct launched launched_from(const struct settings *settings)
{
	struct launched launched = { 0 };

	memcpy(launched.limits, settings->limits, sizeof(launched.limits));
	if (settings->workdir)
		snprintf(launched.workdir, sizeof(launched.workdir), "%s", settings->workdir);
	return launched;
}

void launched_codec(struct wire *wire, void *object)
{
	struct launched *launched = object;

	wire_nested(wire, limits_codec, launched->limits);
	wire_i32(wire, &launched->pid);
	wire_text(wire, launched->workdir, sizeof(launched->workdir));
}

void readiness_codec(struct wire *wire, void *object)
{
	struct launched *launched = object;

	limits_codec(wire, launched->limits);
	wire_text(wire, launched->workdir, sizeof(launched->workdir));
}

void helper_task_codec(struct wire *wire, void *object)
{
	struct helper_task *task = object;

	wire_u32(wire, &task->kind);
	id_maps_codec(wire, &task->ids);
	wire_strlist(wire, &task->paths);
}

static void tree_size_codec(struct wire *wire, void *object)
{
	struct tree_size *size = object;

	wire_u64(wire, &size->bytes);
	wire_u64(wire, &size->freed);
}

void tree_sizes_codec(struct wire *wire, void *object)
{
	struct tree_sizes *sizes = object;

	WIRE_ARRAY(wire, tree_size_codec, sizes->items, sizes->count);
}
