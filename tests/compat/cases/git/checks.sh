# shellcheck shell=bash
# Git, through the life of one repository. The dates are fixed, so both sides print the same hashes.

export GIT_{AUTHOR,COMMITTER}_DATE='2020-01-01T00:00:00Z'

check_configure() {
	git config --global user.name Tester
	git config --global user.email tester@example.org
	git config --global init.defaultBranch main
}

# Git probes the file system here, and records what it found.
check_init() {
	git init -q repository
	git -C repository config --local --list
}

check_commit() {
	cd repository || return
	mkdir -p source/deep
	seq 100 >source/deep/numbers
	printf '#!/bin/sh\n' >'source/tööl'
	chmod +x 'source/tööl'
	ln -s source/deep/numbers link
	git add .
	git commit -qm First
	git log --format=%H --stat
}

check_unchanged_files_match_the_index() {
	git -C repository diff-files --exit-code
	git -C repository status --porcelain
}

check_untracked_cache() {
	git -C repository update-index --untracked-cache
	git -C repository status --porcelain
	touch repository/source/new
	git -C repository status --porcelain
	git -C repository clean -f
}

check_move_a_directory() {
	cd repository || return
	git mv source lib
	git commit -qm Move
	git show --format=%H --summary
}

check_rebase_and_stash() {
	cd repository || return
	git switch -qc topic HEAD~
	sed -i s/^50$/fifty/ source/deep/numbers
	git stash -q
	git stash pop -q
	git commit -qam Edit
	git rebase -q main
	git switch -q main
	git merge -q topic
	git log --format=%H
}

check_hook() {
	cd repository || return
	printf '#!/bin/sh\necho hook >/dev/stderr\n' >.git/hooks/pre-commit
	chmod +x .git/hooks/pre-commit
	git commit -q --allow-empty -m Empty 2>&1
}

check_worktree() {
	git -C repository worktree add -q ../linked topic
	git -C linked rev-parse HEAD
}

check_local_clone_makes_hard_links() {
	git clone -q repository clone
	find clone/.git/objects -type f -printf '%n\n' | sort -u
}

check_push_to_a_shared_repository() {
	git init -q --bare --shared shared.git
	git -C repository push -q ../shared.git main
	stat -c %a shared.git/objects
}

check_clone_over_loopback() {
	git daemon --listen=127.0.0.1 --export-all --base-path=. --pid-file=daemon.pid --detach
	for _ in {1..100}; do
		git clone -q git://127.0.0.1/shared.git served && break
		sleep 0.1
	done
	kill "$(cat daemon.pid)"
	git -C served rev-parse HEAD
}

check_gc_and_fsck() {
	git -C repository gc -q --prune=now
	git -C repository fsck --strict --no-dangling
}

check_archive() {
	git -C repository archive HEAD | sha256sum
}
