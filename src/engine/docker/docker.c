#include "engine/docker/docker.h"

#include "engine/docker/attach.h"
#include "engine/docker/doctor.h"
#include "engine/docker/images.h"
#include "engine/docker/launch.h"

/* The name selects a dialect (dialect.h), which holds all that differs between the two. */
/* clang-format off */
#define CONTAINER_ENGINE(client_name) {                         \
	.name = (client_name),                                  \
	.role = "container",                                    \
	.network_enforcer = "namespace",                        \
	.builder = (client_name),                               \
	.is_automatic = true,                                   \
	.is_isolated = true,                                    \
	.keeps_files = true,                                    \
	.has_fixed_mounts = true,                               \
	.stores_images = true,                                  \
	.has_host_image = true,                                 \
	.may_be_remote = true,                                  \
	.limits_pids = true,                                    \
	.filters_outbound = true,                               \
	.relays_outbound = true,                                \
	.redirects = true,                                      \
	.check_host = container_check_host,                     \
	.find_image = container_find_image,                     \
	.plan = container_plan,                                 \
	.confirm_image = container_confirm_image,               \
	.supervisor_pid = container_supervisor_pid,             \
	.recover = container_recover,                           \
	.has_same_image = container_has_same_image,             \
	.predates_relay = container_predates_relay,             \
	.prepare_commit = container_prepare_commit,             \
	.discard = container_discard,                           \
	.prune = container_prune,                               \
	.prepare_fork = container_prepare_fork,                 \
	.reset_files = container_reset_files,                   \
	.disk_usage = container_disk_usage,                     \
	.plan_attach = container_plan_attach,                   \
	.check_attached = container_check_attached,             \
	.check_image_store = container_check_image_store,       \
	.pull_image = container_pull_image,                     \
	.import_image = container_import_image,                 \
	.export_image = container_export_image,                 \
	.list_images = container_list_images,                   \
	.remove_image = container_remove_image,                 \
	.prune_images = container_prune_images,                 \
	.describe_images = container_describe_images,           \
}
/* clang-format on */

const struct engine docker_engine = CONTAINER_ENGINE("docker");
const struct engine podman_engine = CONTAINER_ENGINE("podman");
