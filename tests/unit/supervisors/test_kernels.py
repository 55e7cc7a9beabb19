"""Kernels that are compiled beside the model, and the logs of real ranks."""

from pathlib import Path

from world import Case

LOGS = Path(__file__).with_name("logs")
TOO_SMALL = "ValueError: To serve at least one request with the models's max seq len (128000), (15.14 GiB KV cache is "
COMPILED = "INFO 12-26 07:11:19 [backends.py:292] Compiling a graph for compile range (1, 2048) takes 21.47 s"


def logged(name):
    return (LOGS / f"{name}.log").read_text().splitlines()


class Compiles(Case):
    def test_one_on_any_rank_is_no_stall_until_it_ends(self):
        model = self.world.serving(stallSeconds=5)
        model.vllm().is_stalled = True
        compiler = model.vllm(1).fork("cicc")
        self.sleep(20)
        self.assertEqual((model.starts, model.phase), (1, "serving"))
        model.vllm(1).reap(compiler)
        model.restarts(15)
        self.assertIn("made no progress", model.fault)

    def test_one_that_never_ends_hides_a_stall_for_an_hour(self):
        model = self.world.serving("lone", stallSeconds=5)
        model.vllm().is_stalled = True
        model.vllm().fork("ninja")
        self.sleep(5)
        self.head.supervisors[model].frozen_until = self.world.clock.now + 3600
        self.sleep(3600)
        model.restarts(15)

    def test_one_long_file_is_no_silent_start(self):
        model = self.world.stage("lone", startSilenceSeconds=5)
        model.on_start = lambda unit: (unit.fork("ptxas"), setattr(unit, "is_loading", True))
        model.order()
        self.sleep(12)
        model.vllm().is_loading = False
        self.assertEqual(model.outcome(), "succeeded")

    def advice_with(self, *names):
        def start(unit):
            for name in names:
                unit.fork(name)
            unit.host.set_free_memory(0.5)

        self.head.set_free_memory(118)
        self.model.on_start = start
        self.assertEqual(self.model.start(), "failed")
        return self.model.fault

    def test_the_guard_names_one_and_gives_advice_that_helps(self):
        self.model = self.world.stage("lone")
        self.assertRegex(
            self.advice_with("ninja", "nvcc", "cicc", "nvcc", "ptxas"), r"compiled \(cicc, ptxas.*MAX_JOBS: 1"
        )
        alone = self.advice_with("ninja", "nvcc", "cicc")
        self.assertIn("moe-backend", alone)
        self.assertNotRegex(alone, "MAX_JOBS|Lower gpu-memory-utilization")
        plain = self.advice_with()
        self.assertIn("Lower gpu-memory-utilization", plain)
        self.assertNotRegex(plain, "compiled|minFreeMemoryGib")


class ColdStarts(Case):
    def switch(self, *starts):
        """Each start fails with its lines, until there are none left."""
        self.old, self.new, left = self.world.serving(), self.world.stage("new"), list(starts)
        self.new.on_start = lambda unit: unit.host is self.head and left and unit.exit(1, left.pop(0))
        return self.new.start(self.old), self.new.starts

    def test_one_that_lacked_cache_is_tried_again_before_the_old_revision_returns(self):
        self.assertEqual(self.switch([COMPILED, TOO_SMALL, *["a traceback"] * 300]), ("succeeded", 2))
        self.assertEqual((self.old.starts, self.new.state["failures"], self.new.fault), (1, 0, ""))

    def test_only_once(self):
        self.assertEqual(self.switch(*[[COMPILED, TOO_SMALL]] * 3), ("failed", 2))
        self.old.restarts()

    def test_not_if_it_was_warm(self):
        self.assertEqual(self.switch([TOO_SMALL]), ("failed", 1))

    def test_not_for_another_cause(self):
        self.assertEqual(self.switch([COMPILED, *logged("assert")]), ("failed", 1))

    def test_a_compiler_on_a_worker_shows_that_it_was_cold(self):
        model = self.world.stage("old")
        model.on_start = lambda unit: setattr(unit, "is_loading", model.starts < 2 and unit.host is self.head)
        model.order()
        self.sleep(2)
        compiler = model.vllm(1).fork("cicc")
        self.sleep(3)
        model.vllm(1).reap(compiler)
        self.sleep(3)
        model.vllm().exit(1, ["ValueError: No available memory for the cache blocks."])
        self.assertEqual(model.outcome(), "succeeded")


class RealLogs(Case):
    def blamed(self, echo, root):
        model = self.model
        model.vllm(echo).exit(6, logged("die-0"), code=2)
        self.sleep(1)
        model.vllm(root).exit(1, logged("assert"))
        model.restarts()
        return model.state["fault"]["rank"]

    def test_a_rank_that_lost_its_peer_is_not_blamed(self):
        self.model = self.world.serving("three", stableSeconds=0)
        for echo, root in [(0, 1), (1, 0), (1, 2), (2, 1)]:
            self.assertEqual(self.blamed(echo, root), root)

    def test_unless_no_other_has_failed(self):
        model = self.world.serving()
        model.vllm(1).exit(6, logged("die-0"), code=2)
        model.restarts()
        self.assertEqual(model.fault, "rank 1: vllm was killed by signal 6")

    def test_tcp_fails_a_start(self):
        self.worker.name = "vm"
        model = self.world.stage("old")
        model.on_start = lambda unit: unit.lines.extend(logged("socket-0"))
        self.assertEqual(model.start(), "failed")
        self.assertIn("rank 1: NCCL fell back to TCP", model.fault)
