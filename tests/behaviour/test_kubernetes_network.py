"""No network means no network, whatever the cluster says of its policies."""

import pytest

pytest_plugins = ["support.cluster_fixtures"]
pytestmark = pytest.mark.cluster

POLICY = "networking.k8s.io/v1", "NetworkPolicy"


@pytest.mark.kept_on("kubernetes")
def test_a_policy_that_is_ignored_is_detected(checked_pod, namespace, open_network):
    error = checked_pod.error(["echo", "ran"])
    assert error["kind"] == "refused" and "reached another pod" in error["message"]
    assert "--accept-open-network" in error["hint"]
    assert not namespace.list("pods")
    [denying] = namespace.list("networkpolicies", "--field-selector=metadata.name=vitro-no-network")
    assert denying["spec"] == {"podSelector": {"matchLabels": {"vitro.network": "none"}},
                               "policyTypes": ["Ingress", "Egress"]}
    accepted = checked_pod.result(["true"], "--accept-open-network")
    assert accepted["network"] == {"mode": "none", "enforced_by": "none", "open": True}


@pytest.mark.kept_on("kubernetes")
def test_a_pod_whose_traffic_is_dropped_runs(vitro, checked_pod, namespace, isolation):
    sandbox = vitro.start(*checked_pod.flags)
    assert len(namespace.list("pods")) == 1
    assert sandbox.result(["true"])["network"] == {"mode": "none", "enforced_by": "network_policy"}


def test_outbound_needs_no_isolation_and_claims_none(checked_pod):
    assert checked_pod.result(["true"], "--network=outbound")["network"] == {
        "mode": "outbound", "enforced_by": "none", "reaches_private": True}


def having(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}


def allow_egress(namespace, name, selector):
    namespace.create(*POLICY, name, spec={"podSelector": selector, "egress": [{}]})


@pytest.mark.parametrize("selector", [
    {},
    {"matchLabels": {"app.kubernetes.io/managed-by": "vitro"}},
    pytest.param(having("vitro.network", "In", "other", "none"),
                 marks=pytest.mark.kept_on("kubernetes")),
    having("team", "NotIn", "red"),
    having("vitro.home", "Exists"),
    having("team", "DoesNotExist"),
], ids=["all", "label", "in", "not in", "exists", "does not exist"])
def test_another_policy_that_lets_traffic_out_is_refused(checked_pod, namespace, selector):
    allow_egress(namespace, "lax", selector)
    error = checked_pod.error(["true"])
    assert error["kind"] == "refused" and "NetworkPolicy lax" in error["message"]
    assert not namespace.list("pods")


def test_policies_for_other_pods_or_that_allow_nothing_do_no_harm(checked_pod, namespace,
                                                                  isolation):
    for number, selector in enumerate([
            {"matchLabels": {"team": "red"}}, having("vitro.network", "In", "other"),
            having("vitro.network", "NotIn", "none"), having("team", "Exists"),
            having("vitro.network", "DoesNotExist")]):
        allow_egress(namespace, f"lax-{number}", selector)
    namespace.create(*POLICY, "strict", spec={"podSelector": {}, "policyTypes": ["Egress"]})
    assert checked_pod.result(["true"])["network"]["enforced_by"] == "network_policy"


def test_a_dead_listener_does_not_pass_for_isolation(checked_pod, namespace, open_network):
    # The sandbox's stream opens only when the listener has answered, and has then been killed.
    env = namespace.stand_in("""case "$*" in
        exec*vitro-listener-*) echo $$ >listening ;;
        exec*)
            until [ -s listening ]; do sleep 0.1; done
            sleep 3
            kill -KILL $(cat listening)
            while "$real" get pods "$2" "$3" | grep -q listener; do sleep 0.2; done
        esac""")
    error = checked_pod.error(["echo", "ran"], env=env)
    assert error["kind"] in ("transport", "engine_unavailable")
    namespace.wait_until_empty()
