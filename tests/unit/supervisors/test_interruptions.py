"""A supervisor is killed before each thing that it does, and each of its files is emptied, in turn."""

import itertools
import re
import unittest

from world import World

# Scratch folders, notices and the state's copy are made anew at each start, so the next step stands for them.
NO_STEP = re.compile(r"make_|ray-token|remove (dgx-spark-)?[0-9a-f]{12}|8000\.|state-copy")


def crash(unit):
    if unit.host is unit.host.world.worker:
        unit.exit()


def start(world):
    yield (new := world.stage("ray"))
    new.order()


def switch(world):
    old = world.serving()
    yield (new := world.stage("new"))
    new.order(old)


def rollback(world):
    old = world.serving()
    yield (new := world.stage("new"))
    new.on_start = crash
    new.order(old)


def serving_one(world):
    """The one revision that has anything running, if any has. Every host and the proxy must agree."""
    world.settle()
    serving = [one for one in world.revisions.values() if one.phase == "serving"]
    assert len(serving) <= 1, "two revisions serve"
    for host in world.hosts[:2]:
        assert {unit.revision for unit in host.running()} == set(serving), f"{host.name} runs something else"
    assert world.is_open() == bool(serving)
    assert world.notice() == ("none" if serving else "stopped down"), world.notice()
    return serving[0] if serving else None


def check_outcome(scene, new, serving):
    assert serving or scene is start, "nothing serves"
    assert (serving is new) == bool(new.state.get("provenAt")), "the record names another than the one that serves"
    assert new.state["order"]["phase"] == ("succeeded" if serving is new else "failed")
    if serving is not new:
        new.on_start = lambda unit: None
        assert new.start(*[serving] if serving else []) == "succeeded", new.fault


class Kills(unittest.TestCase):
    def run_until(self, scene, count):
        """Kills at the step with this number. Returns its name, or None if the scene has fewer."""
        struck, steps = [], itertools.count()

        def before_step(program, what):
            if program.name != "cleanup" and not NO_STEP.search(what) and next(steps) == count:
                struck.append(f"{program.name} on {program.host.name}, before it could {what}")
                program.end(-9)

        with World() as world:
            playing = scene(world)
            new = next(playing)
            world.before_step = before_step
            next(playing, None)
            try:
                new.outcome()
                serving = serving_one(world)
                world.before_step = lambda *_: None
                check_outcome(scene, new, serving)
            except AssertionError as error:
                raise AssertionError(f"{error}, after killing {struck}") from None
        return struck[0] if struck else None

    def at_each_step(self, scene):
        struck = list(itertools.takewhile(bool, (self.run_until(scene, n) for n in itertools.count())))
        for landmark in ("on a, before it could write_file state.json", "on b, before it could start"):
            self.assertTrue(any(landmark in step for step in struck), f"no step was {landmark}")
        print(f"{len(struck)} steps of a {scene.__name__}")

    def test_start(self):
        self.at_each_step(start)

    def test_switch(self):
        self.at_each_step(switch)

    def test_rollback(self):
        self.at_each_step(rollback)


class EmptiedFiles(unittest.TestCase):
    # `pulumi up` sees by their hashes that these have changed, and stages the revision again.
    STAGED = ("plan.json", "secret")

    def files(self, world):
        for host in world.hosts[:2]:
            folders = [host.root / "revisions", host.root / "groups", host.run]
            yield from sorted(path for folder in folders for path in folder.rglob("*") if path.is_file())

    def in_turn(self, scene, then):
        seen = set()
        for count in itertools.count():
            with World() as world:
                playing = scene(world)
                (new := next(playing)).configure_own()
                next(playing, None)
                new.outcome()
                good = serving_one(world)
                unread = ("vllm.json", "firewall.nft", ".occupied", ".asked-to-yield")
                paths = [path for path in self.files(world) if not path.name.endswith(unread)]
                if count == len(paths):
                    break
                seen.add((path := paths[count]).name)
                with self.subTest(str(path.relative_to(world.folder))):
                    path.write_text("")
                    then(world)
                    if path.name in self.STAGED:
                        world.revisions[path.parent.name].stage()
                    self.assertIs(serving_one(world), good)
                    self.assertTrue(good.state["provenAt"])
                    self.assertEqual(good.start(), "succeeded")
        self.assertLessEqual({"state.json", "order.json", "settings.json", "status.json", "running"}, seen)
        print(f"{count} files after a {scene.__name__}")

    def test_while_it_serves(self):
        self.in_turn(switch, lambda world: world.clock.sleep(2))

    def test_before_a_reboot(self):
        def reboot(world):
            for host in world.hosts[:2]:
                host.reboot()

        self.in_turn(rollback, reboot)

    def test_state_while_the_worker_is_late(self):
        with World() as world:
            model = world.serving()
            world.head.power_off()
            world.worker.power_off()
            (model.folder() / "state.json").write_text("")
            world.head.power_on()
            world.clock.sleep(70)
            world.worker.power_on()
            model.reaches("serving")

    def test_settings_of_a_disabled_model(self):
        with World() as world:
            model = world.serving()
            model.configure(enabled=False)
            model.reaches("stopped")
            for host in model.hosts:
                (host.root / "groups" / model.group / "settings.json").write_text("")
                host.reboot()
            self.assertIsNone(serving_one(world))
