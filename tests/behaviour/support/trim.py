"""What --trim leaves out, so that CI fits its time. On the native engine, all of it still runs.

For each other bed a table says which of a file's tests are repeated there: those that have one of
the words in their names. The first pattern that fits a file's topic counts.
"""

import os
import zlib
from fnmatch import fnmatch

from . import PROJECT
from .pace import SLOW

ALL, NONE = ("",), ()
# Neither the engine nor the caller's rights play much part in these.
FRONT_END = dict.fromkeys(["hints", "refusals", "schemas", "usage"], NONE)

SANITIZED = {
    **dict.fromkeys(["default_timeout", "mcp_clients", "network_clients", "real_clients"], NONE),
    **dict.fromkeys(["build_install", "completion", "docs", "symbols"], NONE),
    "audit_reports": ("format", "page", "markdown", "junit", "incomplete", "matrix", "deep"),
    "probe_builds": ("argparse",),
    "repro_sanitizers": ("service", "libfuzzer", "beside", "shown"),
    "*": ALL,
}
PODMAN = {
    **FRONT_END,
    "audit": ("image_has",),
    "audit_rules": ("agent_skill", "tidy", "oom"),
    "build_dockerfile": ALL,
    "build*": ("dynamic_binary",),
    "probe*": ("command_line_is", "own_links", "crash_and_oom", "argparse"),
    "*": ALL,
}
DOCKER = {**PODMAN, "build*": ("static_binary", "only_its_index")}
GUEST = {
    **FRONT_END,
    **dict.fromkeys(["capture", "image_store", "local_engine", "reports", "secrets"], NONE),
    "audit": NONE,
    "audit_rules": ("agent_skill", "tidy"),
    "batch": ("own_sandbox",),
    "build*": ("dynamic_binary",),
    "image_layers": ("owner",),
    "made_ahead": ("takes_the_spare",),
    "probe*": ("command_line_is", "own_links"),
    "repro": ("own_sandbox", "local_engine"),
    "*": ALL,
}
GUEST_AS_ROOT = {"limits": ALL, "*": NONE}
# A pod costs as much as fifty native sandboxes.
KUBERNETES = {"*": (
    "a_pod_has_the_limits", "restricted_admits", "what_a_pod_cannot_have", "flags_for_a_cluster",
    "a_pod_that_cannot_run_gives_the_cause[image]", "no_cluster_is_said", "the_shipped_role",
    "a_policy_that_is_ignored", "a_pod_whose_traffic_is_dropped",
    "another_policy_that_lets_traffic_out_is_refused[in]", "a_cut_connection",
    "a_pod_that_starts_as_the_watch_begins", "a_watch_that_the_server_ends", "a_client_in_a_pod",
    "an_oom_kill_of_the_whole_container", "a_killed_client_leaves_no_pod[running]",
    "a_batch_outlasts_a_quota_and_a_deleted_pod[8]", "every_byte_passes_unchanged[exec",
    "tree_makes_the_round_trip", "run_publishes_a_port", "listed_host_is_reached",
    "a_sandbox_keeps_work_between_calls", "tidy_command_passes",
    "input_in_its_own_sandbox_cannot_be_changed", "export_is_the_files_of_one_instant",
)}
# Docker and Podman share all of the code that these files test, so each engine gets half of them.
# So does the sanitized build. What the security page cites stays.
HALVED = {"capture", "cp", "diff", "environment", "exec", "lifecycle", "mcp_lifetime", "mcp_tools",
          "network_allow_list", "outcomes", "ports", "reports", "run_copies", "secrets", "streams",
          "terminal", "cp_streams", "freeze"}
SECURITY_PAGE = (PROJECT / "docs/security.md").read_text()


def _table(engine):
    if engine != "native":
        return {"docker": DOCKER, "podman": PODMAN, "kubernetes": KUBERNETES}[engine]
    if SLOW:
        return GUEST_AS_ROOT if os.geteuid() == 0 else GUEST
    return SANITIZED if "ASAN_OPTIONS" in os.environ else {"*": ALL}


def _is_variant(item, topic, table):
    """Whether it is a costlier form of a test that stays."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    through_run = parameters.get("launch") == "run"
    reads_env_file = topic == "environment" and "env_file" in item.name
    if table in (DOCKER, PODMAN):
        # Each of these also runs through `exec`, which needs no container of its own.
        return through_run or reads_env_file
    if table is GUEST:
        return reads_env_file or (
            through_run and topic in ("outcomes", "terminal") and "exit" in item.name)
    return table is GUEST_AS_ROOT and "run_without_cgroups" in parameters.values()


def _is_in_other_half(item, topic, table):
    if topic not in HALVED or table not in (DOCKER, PODMAN, SANITIZED):
        return False
    is_cited = item.name.removeprefix("test_").partition("[")[0] in SECURITY_PAGE
    return not is_cited and zlib.crc32(item.name.encode()) % 2 == (table is PODMAN)


def is_trimmed(item, engine):
    table = _table(engine)
    topic = item.path.stem.removeprefix("test_")
    words = next(words for pattern, words in table.items() if fnmatch(topic, pattern))
    return (not any(word in item.name for word in words) or _is_variant(item, topic, table)
            or _is_in_other_half(item, topic, table))
