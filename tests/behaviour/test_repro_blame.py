"""`vitro repro --service`: which input killed the server."""

import pytest

from support.repro import compiled, repro  # noqa: F401

pytestmark = [pytest.mark.tools, pytest.mark.native]


@pytest.fixture
def serve(repro, compiled):  # noqa: F811
    program = compiled("gcc", "-static", source="late_server.c")
    return lambda inputs, *flags, **options: repro.each(program, inputs, "--service", "7000",
                                                        *flags, **options)


def sites(records):
    return {name: record["sanitizer"]["crash_site"] or record["status"]
            for name, record in records.items()}


def test_death_after_the_answer_is_that_of_the_input_that_caused_it(serve):
    records = serve(["a", "late", "b", "c", "now", "late again"], "--linger", "3s")
    assert sites(records) == {"a": "clean", "late": "expire", "b": "clean", "c": "clean",
                              "now": "obey", "late again": "expire"}
    assert records["late"]["service"]["reply"] == "ok\n"
    assert not any(record["service"]["died_earlier"] for record in records.values())


def test_fix_that_still_dies_late_is_not_confirmed(serve):
    record, = serve(["late"], "--linger", "1m", "--fixed-program", "./bugs", status=1).values()
    assert (record["status"], record["fixed"]["status"]) == ("crash", "crash")


@pytest.mark.trimmed_on("sanitized")
def test_crash_that_needs_two_inputs_says_so(serve):
    records = serve(["arm", "a", "fire", "b"], "--linger", "0")
    assert sites(records) == {"arm": "clean", "a": "clean", "fire": "obey", "b": "clean"}
    assert records["fire"]["service"]["needs_earlier_inputs"]


def test_crash_that_no_replay_brings_about_is_not_blamed(serve, work):
    (work / "out").mkdir()
    record = serve(["a", "once"], "-v", "out:/out:rw", "--linger", "0")["once"]
    assert (record["status"], record["reason"]) == ("incomplete", "not_reproduced")
    assert record["sanitizer"]["candidate"]["crash_site"] == "obey"


def test_death_between_connections_is_reported_but_not_blamed(serve, work):
    (work / "out").mkdir()
    records = serve(["deaf", "a"], "-v", "out:/out:rw", "--linger", "0")
    assert sites(records) == {"deaf": "clean", "a": "clean"}
    death = records["a"]["service"]["earlier_death"]
    assert (death["status"], death["sanitizer"]["crash_site"]) == ("crash", "refuse_and_die")


@pytest.mark.trimmed_on("sanitized")
def test_input_of_a_server_is_minimized(serve, work):
    record, = serve(["a now"], "--linger", "0", "--minimize").values()
    assert record["minimized"]["outcome"] == "finished"
    assert (work / "a now.min").read_bytes() == b"now"
