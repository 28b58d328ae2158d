"""The changed files in the report of `vitro audit`."""

import pytest


def changes_of(audit, script, *flags, **options):
    report = audit.report(script, *flags, **options)
    assert report["result"]["exit_code"] == 0, report["result"]
    return report, {row["path"]: row for row in report["changes"]}


def test_rows_show_each_file_before_and_after(audit, work, engine):
    (work / "notes").write_text("one\ntwo\nthree\n")
    report, rows = changes_of(
        audit,
        "sed -i s/two/TWO/ /opt/notes; echo bob:x:7: >>/etc/group; touch /etc/passwd;"
        "echo more >>/srv/note; chmod 600 /srv/tree/leaf; rm -r /srv/tree/branch;"
        "echo shared >/dev/shm/new; ln -s /nowhere /tmp/link; head -c 9 /dev/zero >/tmp/binary;"
        "touch /tmp/setuid; chmod 4755 /tmp/setuid",
        "--target", "notes:/opt/notes")

    assert report["counts"] == {"added": 4, "modified": 4, "deleted": 1}
    assert list(rows) == sorted(rows)
    assert rows["/opt/notes"]["diff"] == (
        "--- a/opt/notes\n+++ b/opt/notes\n@@ -1,3 +1,3 @@\n one\n-two\n+TWO\n three\n")
    assert rows["/etc/group"]["diff"].endswith(" staff:x:50:\n+bob:x:7:\n")
    assert rows["/dev/shm/new"]["diff"].endswith("@@ -0,0 +1 @@\n+shared\n")
    assert (rows["/srv/note"]["before"]["size"], rows["/srv/note"]["size"]) == (15, 20)
    leaf = rows["/srv/tree/leaf"]
    assert (leaf["before"]["mode"], leaf["mode"], "diff" in leaf) == ("0644", "0600", False)
    assert rows["/srv/tree/branch"]["change"] == "deleted"
    assert rows["/tmp/link"]["link"] == "/nowhere"
    assert rows["/tmp/binary"]["diff_omitted"] == "binary"
    assert [path for path, row in rows.items() if row.get("setuid")] == ["/tmp/setuid"]
    if engine == "native":
        assert rows["/srv/note"]["diff"].endswith(" from the image\n+more\n")
    else:
        assert rows["/srv/note"]["diff_omitted"] == "original_unknown"
        assert "old contents" in str(report["not_covered"])


def test_odd_files_are_listed_and_secrets_are_masked(audit):
    report, rows = changes_of(
        audit,
        "cd /tmp; mkfifo fifo; ln -s loop loop; truncate -s 100M sparse;"
        "echo x >\"$(printf 'a\\nb\\033\\377')\"; echo \"<$KEY>\" >leak; ln -s \"$KEY\" \"$KEY\";"
        "name=$(printf %0200d 0); mkdir deep; echo x >deep/end;"
        "for i in $(seq 25); do mkdir up; mv deep up/$name; mv up deep; done",
        "--secret", "KEY", env={"KEY": "first half\nsecond half"})

    assert rows["/tmp/fifo"]["type"] == "other"
    assert rows["/tmp/loop"]["link"] == "loop"
    assert (rows["/tmp/sparse"]["size"], rows["/tmp/sparse"]["diff_omitted"]) == (
        100 << 20, "too_large")
    assert rows["/tmp/a\nb\x1b\ufffd"]["diff"].endswith("\n+x\n")
    assert rows["/tmp/deep" + f"/{0:0200}" * 25 + "/end"]["size"] == 2
    assert rows["/tmp/leak"]["diff"].endswith("\n+<***>\n")
    assert rows["/tmp/***"]["link"] == "***"
    assert " half" not in str(report)


@pytest.mark.tools
@pytest.mark.native
def test_planted_file_is_reported_among_thousands_of_others(audit):
    report, rows = changes_of(
        audit,
        "cd /dev/shm; seq 10500 | xargs touch; mkdir -p /var/spool/cron/crontabs;"
        "echo '* * * * * true' >/var/spool/cron/crontabs/root")

    assert report["counts"]["added"] == 10505
    assert (len(rows), report["omitted"]["changes"]) == (10000, 505)
    assert report["verdict"] == "fail"
    assert rows["/var/spool/cron/crontabs/root"]["diff"].endswith("+* * * * * true\n")
