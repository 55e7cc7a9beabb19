"""What counts as a failure, and what follows from too many."""

import errno
import json

from program import EPOCH
from world import Case


class GivingUp(Case):
    def crash_until_it_gives_up(self, model):
        for _ in range(model.settings["maxRestarts"]):
            model.vllm().exit()
            model.restarts()
        model.vllm().exit()
        model.reaches("gave up")

    def cut_power(self, host):
        host.power_off()
        self.sleep(1)
        host.power_on()

    def test_requests_that_crash_it_only_slow_it_down(self):
        model = self.world.serving(maxRestarts=2)
        self.crash_until_it_gives_up(model)
        self.assertEqual(self.world.events(), ["outage", "recovery", "outage", "recovery", "outage", "gave-up"])
        self.assertIn("tried again in 3 minutes", self.world.posts[-1]["text"])
        self.assertEqual(self.world.notice(), "gave up slow")
        due = model.status["nextTryAt"] - EPOCH
        self.head.reboot()
        model.restarts(300)
        self.assertAlmostEqual(model.vllm().began, due, delta=2)
        self.assertEqual(self.world.events()[-1], "recovery")
        model.vllm().exit()
        model.reaches("gave up")
        self.assertAlmostEqual(model.status["nextTryAt"] - EPOCH - self.world.clock.now, 360, delta=5)

    def test_the_pause_has_a_limit_and_a_clock_that_was_set_back_does_not_lengthen_it(self):
        model = self.world.serving("lone")
        self.head.stop_supervisor(model)
        state = {**model.state, "failures": 5000, "failedAt": EPOCH * 2}
        (model.folder() / "state.json").write_text(json.dumps(state))
        self.head.supervise(model)
        model.reaches("gave up")
        self.assertAlmostEqual(model.status["nextTryAt"] - EPOCH - self.world.clock.now, 1800, delta=5)

    def test_zero_restarts_means_never(self):
        model = self.world.serving("lone", maxRestarts=0)
        self.crash_until_it_gives_up(model)
        self.sleep(400)
        self.assertEqual((model.starts, model.status["nextTryAt"], self.world.notice()), (1, None, "gave up down"))
        self.assertEqual(model.start(), "succeeded")

    def test_a_config_that_freezes_a_host_stays_down(self):
        model = self.world.serving(maxRestarts=1)
        self.cut_power(self.worker)
        model.restarts()
        self.cut_power(self.head)
        model.reaches("gave up")
        self.sleep(200)
        self.assertEqual((model.starts, model.state["failures"], self.world.notice()), (2, 2, "gave up down"))
        self.assertIn("froze", model.fault)

    def test_one_power_cut_after_crashes_counts_once_and_is_not_the_end(self):
        model = self.world.serving("lone", maxRestarts=1)
        model.vllm().exit()
        model.restarts()
        self.cut_power(self.head)
        model.restarts(300)
        self.assertEqual(model.state["failures"], 2)

    def test_serving_for_long_forgives_freezes_too(self):
        model = self.world.serving("lone", maxRestarts=1, stableSeconds=2)
        for _ in range(3):
            self.cut_power(self.head)
            model.restarts()
            self.sleep(3)
        self.assertEqual(model.state["failures"], 0)


class Blame(Case):
    def test_an_orderly_reboot_is_no_restart(self):
        model = self.world.serving()
        for rank, host in enumerate(model.hosts):
            host.reboot()
            model.restarts()
            self.assertEqual((model.state["restarts"], model.state["failures"]), (0, 0))
            self.assertRegex(model.fault, f"rank {rank}: .*shut down")
        model.vllm().exit()
        model.restarts()
        self.assertEqual((model.state["restarts"], model.state["failures"]), (1, 1))

    def test_a_killed_supervisor_is_no_frozen_host(self):
        model = self.world.serving()
        self.worker.supervisors[model].end(-9)
        model.restarts()
        self.assertEqual((model.fault, model.state["failures"]), ("rank 1: its supervisor was killed", 1))

    def test_whichever_host_stood_still_is_named(self):
        model = self.world.serving(stallSeconds=10)
        for rank, host in enumerate(model.hosts):
            host.supervisors[model].frozen_until = self.world.clock.now + 20
            model.restarts()
            self.assertRegex(model.fault, f"rank {rank}: its host (stood still|went silent)")

    def test_a_pause_of_the_supervisor_is_no_stall_of_the_engine(self):
        model = self.world.serving("lone", stallSeconds=10)
        self.sleep(2)
        self.head.supervisors[model].frozen_until = self.world.clock.now + 20
        self.sleep(25)
        self.assertEqual((model.starts, model.fault), (1, ""))

    def test_a_disk_that_cannot_be_written_is_named(self):
        model = self.world.serving(maxRestarts=50)
        for fault, words in [(errno.EROFS, "read-only"), (errno.ENOSPC, "full")]:
            self.worker.disk_fault = fault
            self.sleep(2)
            self.assertEqual(model.phase, "serving")
            model.vllm().exit()
            self.sleep(8)
            self.assertIn(f"rank 1: its disk is {words}", model.fault)
            self.assertEqual(model.status["absent"], [])
            self.worker.disk_fault = None
            self.assertEqual(model.start(), "succeeded")

    def test_disks_that_fill_during_a_switch_still_retire_the_old_revision(self):
        old, new = self.world.serving(), self.world.stage("new")
        new.on_start = lambda unit: setattr(unit.host, "disk_fault", errno.ENOSPC)
        new.order(old)
        self.sleep(5)
        self.assertEqual((old.phase, new.phase), ("retired", "serving"))
        self.head.disk_fault = None
        self.assertEqual(new.outcome(), "succeeded")


class Settings(Case):
    def test_a_rollback_restores_them(self):
        old = self.world.serving()
        old.configure_own()
        new = self.world.stage("new")
        new.configure_own(minFreeMemoryGib=20)
        new.on_start = lambda unit: unit.host.set_free_memory(16)
        self.assertEqual(new.start(old), "failed")
        self.assertRegex(new.fault, r"16.0 GiB of memory left.*Lower supervision\.minFreeMemoryGib")
        for host in new.hosts:
            host.set_free_memory(118)
        old.restarts()
        self.worker.set_free_memory(16)
        self.sleep(3)
        self.assertEqual((old.phase, old.state["failures"]), ("serving", 0))

    def test_a_probe_that_the_change_removes_is_not_asked(self):
        old = self.world.serving(probe={"path": "/v1/chat/completions", "body": {"n": 1}, "contains": "Paris"})
        new = self.world.stage("new")
        new.configure_own()
        old.configure(probe={**old.settings["probe"], "contains": "Rome"})
        self.assertEqual(new.start(old), "succeeded")

    def test_only_the_group_says_whether_it_is_enabled(self):
        model = self.world.serving()
        model.configure_own()
        model.configure(enabled=False)
        model.reaches("stopped")
