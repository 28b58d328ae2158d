"""cron and MCP clients start vitro with few variables or none. It must lose nothing by that."""

import pytest

from support.cli import Launcher

pytestmark = [pytest.mark.native, pytest.mark.rootless]


@pytest.mark.parametrize("variables", [[], ["XDG_RUNTIME_DIR=/run", "PATH=/opt/node/bin"]],
                         ids=["empty", "another user's directory and a short PATH"])
def test_cgroups_and_subuids_are_still_found(vitro, busybox, variables):
    run = Launcher(vitro.under("env", "-i", f"VITRO_HOME={vitro.home}", *variables), "run", busybox)
    result = run.result("touch file && chown 7 file")
    assert result["exit_code"] == 0, result
    assert result["limits"]["memory"]["enforced_by"].startswith("cgroup")
