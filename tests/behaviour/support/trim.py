"""What --trim leaves out, so that CI fits its time. On the native engine, all of it still runs."""

import os

from .pace import SLOW

# Neither the engine nor the caller's rights play much part in these.
FRONT_END = {"hints", "refusals", "schemas", "usage"}
NOT_IN_GUEST = FRONT_END | {"capture", "image_store", "local_engine", "reports", "secrets"}
NOT_SANITIZED = {"default_timeout", "mcp_clients", "network_clients", "real_clients"}
# Besides those of Dockerfiles, the builds that each other bed repeats.
BUILDS = {"native": ["dynamic_binary"], "docker": ["static_binary", "only_its_index"],
          "podman": ["dynamic_binary"]}
PROBES_EVERYWHERE = ("command_line_is", "own_links", "crash_and_oom", "argparse")
# A pod costs as much as fifty native sandboxes. These are the starts of names.
ON_CLUSTER = (
    "a_pod_has_the_limits", "restricted_admits", "what_a_pod_cannot_have", "flags_for_a_cluster",
    "a_pod_that_cannot_run_gives_the_cause[image]", "no_cluster_is_said", "the_shipped_role",
    "a_policy_that_is_ignored", "a_pod_whose_traffic_is_dropped",
    "another_policy_that_lets_traffic_out_is_refused[in]", "a_cut_connection",
    "an_oom_kill_of_the_whole_container", "a_killed_client_leaves_no_pod[running]",
    "a_batch_outlasts_a_quota_and_a_deleted_pod[8]", "every_byte_passes_unchanged[exec",
    "tree_makes_the_round_trip", "run_publishes_a_port", "listed_host_is_reached",
    "a_sandbox_keeps_work_between_calls", "tidy_command_passes",
    "input_in_its_own_sandbox_cannot_be_changed",
)


def is_trimmed(item, engine):
    if engine == "kubernetes":
        return not item.name.removeprefix("test_").startswith(ON_CLUSTER)
    topic = item.path.stem.removeprefix("test_")
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if topic in ("build", "build_detection", "build_install") and (engine != "native" or SLOW):
        return (SLOW and os.geteuid() == 0) or not any(
            name in item.name for name in BUILDS.get(engine, []))
    if topic == "build_dockerfile" and SLOW:
        return True
    if topic == "build_install" and "ASAN_OPTIONS" in os.environ:
        return "declares" not in item.name
    if topic in ("audit", "audit_rules") and engine != "native":
        return not any(word in item.name for word in ("agent_skill", "tidy", "oom", "image_has"))
    if topic.startswith("probe") and (engine != "native" or SLOW):
        return (SLOW and os.geteuid() == 0) or not any(
            name in item.name for name in PROBES_EVERYWHERE[:2 if SLOW else None])
    if topic == "probe_builds" and "ASAN_OPTIONS" in os.environ:
        return any(word in item.name for word in ("git", "commander", "express"))
    reads_env_file = topic == "environment" and "env_file" in item.name
    if engine != "native":
        # Each of these also runs through `exec`, which needs no container of its own.
        return topic in FRONT_END or reads_env_file or parameters.get("launch") == "run"
    if SLOW and os.geteuid() == 0:
        return topic != "limits" or "run_without_cgroups" in parameters.values()
    if SLOW and topic in ("batch", "made_ahead"):
        return "own_sandbox" not in item.name and "takes_the_spare" not in item.name
    if SLOW and topic in ("audit", "audit_rules"):
        return "agent_skill" not in item.name and "tidy" not in item.name
    if SLOW and topic == "repro":
        return "own_sandbox" not in item.name and "local_engine" not in item.name
    if "ASAN_OPTIONS" in os.environ and topic == "repro_sanitizers":
        return not any(word in item.name for word in ("service", "libfuzzer", "beside", "shown"))
    if SLOW:
        return (topic in NOT_IN_GUEST or reads_env_file
                or (topic == "image_layers" and "owner" not in item.name)
                or (topic in ("outcomes", "terminal") and parameters.get("launch") == "run"
                    and "exit" in item.name))
    return "ASAN_OPTIONS" in os.environ and topic in NOT_SANITIZED
