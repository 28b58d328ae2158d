#include "engine/docker/docker.h"

#include "engine/docker/attach.h"
#include "engine/docker/doctor.h"
#include "engine/docker/launch.h"

static const struct custodian custodian = {
	.confirm_image = container_confirm_image,
	.mend = container_mend,
	.find_pid = container_find_pid,
	.discard = container_discard,
	.prune = container_prune,
	.plan_visit = stranger_plan_visit,
	.check_stranger = stranger_check,
};

static void check_docker(struct checkup *checkup)
{
	container_examine(&docker_engine, checkup);
}

static void check_podman(struct checkup *checkup)
{
	container_examine(&podman_engine, checkup);
}

const struct engine docker_engine = {
	.name = "docker",
	.role = "container",
	.is_isolated = true,
	.network_enforcer = "namespace",
	.find_image = container_find_image,
	.has_same_image = container_has_same_image,
	.plan = container_plan,
	.examine = check_docker,
	.custodian = &custodian,
};

const struct engine podman_engine = {
	.name = "podman",
	.role = "container",
	.is_isolated = true,
	.network_enforcer = "namespace",
	.find_image = container_find_image,
	.has_same_image = container_has_same_image,
	.plan = container_plan,
	.examine = check_podman,
	.custodian = &custodian,
};
