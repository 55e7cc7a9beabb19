"""What the proxy is told: whether to let requests in, and what to say when not."""

import json

from paths import put
from world import Case


def slowly(unit):
    unit.is_loading = True


class Notices(Case):
    def says(self, notice):
        self.world.until(f"the notice said {notice}", lambda: self.world.notice() == notice, 20)
        for _ in range(25):
            self.sleep(0.1)
            self.assertEqual(self.world.notice(), notice)

    def finish_loading(self, model):
        model.vllm().is_loading = False
        self.says("none")
        self.assertTrue(self.world.is_open())

    def test_each_state(self):
        model = self.world.stage("old")
        model.on_start = slowly
        model.order()
        self.says("loading")
        self.finish_loading(model)
        model.vllm().exit(1, ["a line of the log"])
        self.says("restarting")
        path = self.head.run / "notices/8000.json"
        error = {"message": "The model is restarting.", "code": 503, "state": "restarting"}
        self.assertEqual(json.loads(path.read_text()), {"error": error})
        self.assertEqual([one.stat().st_mode & 0o005 for one in (path, path.parent)], [0o004, 0o005])
        self.finish_loading(model)
        self.worker.power_off()
        self.says("waiting for a host")
        model.configure(enabled=False)
        self.says("stopped down")
        model.remove()
        self.assertEqual(list(path.parent.iterdir()), [])

    def test_the_revision_at_work_has_the_last_word(self):
        stopped = self.world.stage("other", enabled=False)
        old, new = self.world.serving(), self.world.stage("new")
        self.says("none")
        new.on_start = slowly
        new.order(old)
        self.says("loading")
        stopped.remove()
        self.says("loading")
        self.finish_loading(new)
        old.remove()
        self.says("none")
        self.assertTrue(self.world.is_open())

    def test_another_port_is_left_alone(self):
        self.world.serving("beside")
        self.world.stage("old", enabled=False)
        self.says("stopped down")
        self.assertEqual((self.world.notice(8001), self.world.is_open(8001)), ("none", True))


class OpenMark(Case):
    def test_it_goes_with_a_stopped_supervisor(self):
        model = self.world.serving()
        self.assertTrue(self.world.is_open())
        self.head.stop_supervisor(model)
        self.assertFalse(self.world.is_open())

    def test_it_goes_with_a_killed_supervisor(self):
        model = self.world.serving()
        self.head.supervisors[model].end(-9)
        self.sleep(0.1)
        self.assertFalse(self.world.is_open())
        model.restarts()
        self.assertTrue(self.world.is_open())

    def test_one_that_an_earlier_agent_left_goes_before_a_start(self):
        put(self.head.run / "open/8000", "")
        model = self.world.stage("old")
        model.on_start = slowly
        model.order()
        self.sleep(2)
        self.assertEqual((model.phase, self.world.is_open()), ("starting", False))

    def test_that_of_an_earlier_agent_at_work_stays(self):
        earlier, idle = self.world.serving(), self.world.stage("new")
        self.head.supervisors[earlier].frozen_until = self.world.clock.now + 5
        put(self.head.run / "open/8000", "")
        self.sleep(1)
        idle.remove()
        self.assertTrue(self.world.is_open())
