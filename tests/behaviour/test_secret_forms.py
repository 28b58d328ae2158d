"""A --secret stays masked when a terminal has reshaped it, and after its command has ended."""


def test_secret_of_several_lines_is_masked_under_t(shared):
    key = {"KEY": "first-line\nsecond-line"}
    result = shared.result('echo "<$KEY>"', "-t", "--secret", "KEY", env=key)
    assert result["stdout"] == "<***>\r\n"


def test_secret_of_an_exec_is_masked_in_a_later_top(sandbox):
    script = "guest idle $TOKEN & until pidof guest; do :; done"
    sandbox(script, "--secret", "TOKEN", env={"TOKEN": "s3cr3t-of-one-exec"})
    assert [row["argv"] for row in sandbox.top()] == [["guest", "idle", "***"]]
