#include "engine/docker/docker.h"

#include "engine/docker/attach.h"
#include "engine/docker/doctor.h"
#include "engine/docker/launch.h"

static const struct custodian custodian = {
	.confirm_image = container_confirm_image,
	.recover = container_recover,
	.supervisor_pid = container_supervisor_pid,
	.discard = container_discard,
	.prune = container_prune,
	.plan_attach = container_plan_attach,
	.check_attached = container_check_attached,
};

static void check_docker(struct doctor_report *report)
{
	container_check_host(&docker_engine, report);
}

static void check_podman(struct doctor_report *report)
{
	container_check_host(&podman_engine, report);
}

const struct engine docker_engine = {
	.name = "docker",
	.role = "container",
	.is_isolated = true,
	.network_enforcer = "namespace",
	.find_image = container_find_image,
	.has_same_image = container_has_same_image,
	.plan = container_plan,
	.check_host = check_docker,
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
	.check_host = check_podman,
	.custodian = &custodian,
};
