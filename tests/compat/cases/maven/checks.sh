# shellcheck shell=bash
# Maven and JUnit, which compile and then run the tests in a second JVM.

maven() {
	mvn --batch-mode --quiet -Dmaven.repo.local=repository "$@" >&2
}

# Surefire fetches its JUnit provider only when it runs, so it runs one test that touches nothing.
fetch() {
	maven test -Dtest='SystemTest#secureRandom'
	rm -r target
}

# The repository's name on the fetching machine is unknown here, so Maven must not ask for it.
check_maven_test() {
	find repository -name _remote.repositories -delete
	maven --offline test -Dmaven.test.failure.ignore
	cp target/surefire-reports/TEST-*.xml "${results:?}"
}
