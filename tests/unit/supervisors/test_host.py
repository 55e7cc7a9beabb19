"""The command on a host, and what a supervisor does to the host's files."""

import fcntl
import itertools
import json

from paths import put
from world import Case, World


def poll(path, status="200 OK"):
    return f'(APIServer pid=7) INFO:     127.0.0.1:40112 - "GET {path} HTTP/1.1" {status}'


class Console(Case):
    def output_of(self, *words):
        command = self.head.console(*words)
        self.world.until("the command had ended", lambda: command.has_ended)
        return command.status, command.printed

    def test_restart_starts_every_rank_again(self):
        model = self.world.serving()
        status, printed = self.output_of("restart")
        self.assertEqual((status, printed[-1], model.starts), (0, "main of stack spark/dev is serving.", 2))

    def test_restart_that_fails_leaves_it_trying(self):
        model = self.world.serving("lone")
        model.on_start = lambda unit: model.starts == 2 and unit.exit()
        status, printed = self.output_of("restart")
        self.assertEqual(status, 1)
        self.assertIn("did not reach a good answer", printed[-1])
        model.reaches("serving")

    def test_restart_that_is_killed_at_any_moment_leaves_it_serving(self):
        for tenths in itertools.count():
            with World() as world:
                model = world.serving()
                command = world.head.console("restart")
                world.clock.sleep(0.01 + tenths / 10)
                if command.has_ended:
                    break
                command.end(-9)
                world.settle()
                self.assertEqual(model.phase, "serving")
        self.assertGreater(tenths, 5)

    def test_status_says_when_the_next_try_is(self):
        model = self.world.serving("lone", maxRestarts=1)
        model.on_start = lambda unit: unit.exit()
        model.vllm().exit()
        model.reaches("gave up")
        status, printed = self.output_of("status")
        self.assertEqual(status, 1)
        self.assertRegex(printed[0], "gave up; last fault on a: vllm exited.*; the next try is in 3 minutes")

    def test_a_newer_format_is_refused_in_a_sentence(self):
        self.world.serving("lone")
        put(self.head.root / "records/revision-newer.json", json.dumps({"format": 99, "type": "revision"}))
        for command in ("status", "logs", "restart"):
            status, printed = self.output_of(command)
            self.assertEqual((status, len(printed)), (1, 1))
            self.assertRegex(printed[0], "newer release")

    def test_logs_count_only_lines_that_tell_something(self):
        self.world.serving("lone")
        real = ["first", poll("/v1/models"), poll("/health", "503 Service Unavailable"), "last"]
        self.head.journal = [line for one in real for line in (one, *[poll("/health"), poll("/metrics")] * 500)]
        for count, lines in [(0, []), (3, real[1:]), (200, real)]:
            self.assertEqual(self.output_of("logs", "-n", str(count)), (0, lines))


class Files(Case):
    def locks(self):
        return {path.stem for host in self.world.hosts for path in host.run.glob("locks/*")}

    def test_the_locks_of_a_removed_revision_go(self):
        put(self.head.run / "locks/0123456789ab.occupied", "")
        old, new = self.world.serving("lone"), self.world.stage("new")
        new.start(old)
        old.remove()
        self.sleep(1)
        self.assertEqual(self.locks(), {new.id})
        new.remove()
        self.assertEqual(self.locks(), set())

    def test_the_locks_are_where_earlier_agents_look_for_them(self):
        old, new = self.world.serving("lone"), self.world.stage("new")
        with open(self.head.run / f"locks/{old.id}.asked-to-yield", "a") as asking:
            fcntl.flock(asking, fcntl.LOCK_SH)
            old.reaches("yielding")
        old.restarts()
        with open(self.head.run / f"locks/{old.id}.occupied", "a") as occupying:
            self.assertRaises(BlockingIOError, fcntl.flock, occupying, fcntl.LOCK_EX | fcntl.LOCK_NB)
            fcntl.flock(occupying, fcntl.LOCK_SH)
            new.order(old)
            self.sleep(3)
            self.assertEqual(new.phase, "stopping the previous revision")
        self.assertEqual(new.outcome(), "succeeded")

    def test_root_hands_over_nothing_that_a_link_leads_to(self):
        model = self.world.stage("ray")
        plan = json.loads((model.folder() / "plan.json").read_text())
        put(private := self.head.at("/etc/private/file"), "kept")
        (home := self.head.at(plan["home"])).mkdir(parents=True)
        home.chmod(0o777)  # as good as the service user's, with no need to be root
        scratch = [self.head.at(path) for path in plan["scratch"]]
        for link in (home / ".config", *scratch):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(private.parent)
        self.assertEqual(model.start(), "succeeded")
        self.assertIn(str(home / ".config"), self.head.owners)
        self.assertEqual([path for path in self.head.owners if "private" in path], [])
        self.assertEqual(list(private.parent.iterdir()), [private])
        # In /dev/shm, whoever owns a folder can put a link in its place.
        self.assertEqual([self.head.owners[str(path)] for path in scratch], [(None, "dgx-spark")] * 2)

    def test_only_the_service_user_looks_for_the_logs_of_rays_workers(self):
        self.world.serving("ray")
        users = [user for argv, user in self.worker.commands if any("session_latest" in word for word in argv)]
        self.assertEqual(set(users), {"dgx-spark"})
