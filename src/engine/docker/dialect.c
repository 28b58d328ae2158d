#include "engine/docker/dialect.h"

#include <string.h>

#include "proto/messages.h"

/*
 * Podman reads mounts.conf at every start, and that file often mounts the host's subscription keys.
 */
#define NO_MOUNTS_CONF "--default-mounts-file=/dev/null"

static const char *const none[] = { NULL };

/*
 * The client copies proxy URLs, including passwords, from its own configuration unless each
 * variable is set.
 */
static const char *const docker_run_flags[] = {
	"--env=HTTP_PROXY=",
	"--env=http_proxy=",
	"--env=HTTPS_PROXY=",
	"--env=https_proxy=",
	"--env=FTP_PROXY=",
	"--env=ftp_proxy=",
	"--env=ALL_PROXY=",
	"--env=all_proxy=",
	"--env=NO_PROXY=",
	"--env=no_proxy=",
	/* Where NVIDIA's runtime is the default, an image gets GPUs by setting this. */
	"--env=NVIDIA_VISIBLE_DEVICES=void",
	NULL,
};

/* containers.conf can change the default of each of these, so they are all explicit. */
static const char *const podman_run_flags[] = {
	"--http-proxy=false",
	"--unsetenv-all",
	"--read-only-tmpfs=false",
	"--systemd=false",
	"--sdnotify=ignore",
	"--passwd=false",
	"--pid=private",
	"--uts=private",
	"--privileged=false",
	"--read-only=false",
	"--no-hosts=false",
	"--umask=0022",
	/* As under Docker, every user may listen on port 80. */
	"--sysctl=net.ipv4.ip_unprivileged_port_start=0",
	NULL,
};

static const char podman_override[] = "[containers]\n"
				      "annotations = []\n"
				      "base_hosts_file = \"none\"\n"
				      "devices = []\n"
				      "mounts = []\n"
				      "tz = \"\"\n"
				      "volumes = []\n";

static const struct dialect docker = {
	.name = "docker",
	.program_variable = "VITRO_DOCKER",
	.address_variable = "DOCKER_HOST",
	.run_flags = docker_run_flags,
	.attach_flags = none, /* Docker looks for detach keys only with a terminal */
	.local_run_flags = none,
	.local_start_flags = none,
	.force_flags = (const char *const[]){ "--force", NULL },
	.platform_flag = "--platform=", /* DOCKER_DEFAULT_PLATFORM */
	.tmpfs_options = "",
	.ipv6_flag = "--sysctl=net.ipv6.conf.lo.disable_ipv6=0",
	.dns_flags = (const char *const[]){ "--dns=" NAME_SERVER_ADDRESS, "--dns-search=.", NULL },
	.has_volume_options = true,
	.address_query = (const char *const[]){ "context", "inspect", "--format",
						"{{.Endpoints.docker.Host}}", NULL },
	.info_format = "{{.ServerVersion}} {{.DockerRootDir}}\n{{.DriverStatus}}",
	.start_remedy = "start it (sudo systemctl start docker), or set DOCKER_HOST",
	.permission_remedy =
		"join the group docker (sudo usermod -aG docker $USER), and log in again",
};

static const struct dialect podman = {
	.name = "podman",
	.program_variable = "VITRO_PODMAN",
	.address_variable = "CONTAINER_HOST",
	.run_flags = podman_run_flags,
	.attach_flags = (const char *const[]){ "--detach-keys=", NULL },
	.local_run_flags = (const char *const[]){ NO_MOUNTS_CONF, "--env-host=false", NULL },
	.local_start_flags = (const char *const[]){ NO_MOUNTS_CONF, NULL },
	.force_flags = (const char *const[]){ "--force", "--time=0", NULL },
	.tmpfs_options = ",notmpcopyup",
	.ping_flag = "--sysctl=net.ipv4.ping_group_range=0 65535",
	.dns_flags = none, /* it refuses them without a network */
	.leaves_spool = true,
	.copies_hosts = true,
	.override = podman_override,
	.info_format = "{{.Version.Version}} {{.Store.GraphRoot}}",
	.start_remedy = "see what `podman info` says",
	.permission_remedy = "see what `podman info` says; an ordinary user needs a subuid range",
};

const struct dialect *dialect_of(const char *name)
{
	return strcmp(name, docker.name) == 0 ? &docker : &podman;
}
