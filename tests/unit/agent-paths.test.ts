import { inSandbox, safely } from "./support/agent-sandbox";

describe("root, where the service user has planted a link", () => {
  test.each(["home", "home/.config/vllm"])("makes the folder %s in the link's place", (folder) => {
    const outcome = inSandbox(`
      plant(work / "home")
      made = system.make_user_folder(work / "${folder}")
      result = [(work / "home").is_symlink(), made.stat().st_uid == user.pw_uid]`);
    expect(outcome).toEqual(safely([false, true]));
  });

  test("follows no link of its own that the user could have moved", () => {
    const outcome = inSandbox(`
      (work / "downloads").mkdir()
      (work / "downloads/link").symlink_to(outside)
      result = system.make_user_folder(work / "downloads/link/more").resolve().is_relative_to(work)`);
    expect(outcome).toEqual(safely(true));
  });

  test("writes, removes and locks nothing behind it", () => {
    const outcome = inSandbox(`
      system.remove(plant(work / "a") / "secret")
      system.write_file(plant(work / "b") / "secret", "ours", 0o644)
      system.write_file(plant(work / "c", secret), "ours", 0o644)
      with system.locked(plant(work / "d", outside / "new")), system.locked(plant(work / "e") / "new"):
          result = [(work / name).read_text() for name in ("b/secret", "c")]`);
    expect(outcome).toEqual(safely(["ours", "ours"]));
  });

  test("reads plain files alone", () => {
    const outcome = inSandbox(`
      (work / "plain").write_text("text")
      os.mkfifo(work / "pipe")
      paths = [work / "plain", plant(work / "a", secret), plant(work / "b") / "secret", work / "pipe"]
      result = [found and found.decode() for found in map(system.read_user_file, paths)]`);
    expect(outcome).toEqual(safely(["text", null, null, null]));
  });

  test("makes scratch in a shared folder that stays its own", () => {
    const outcome = inSandbox(`
      (shm := base / "shm").mkdir()
      shm.chmod(0o1777)
      found = system.make_scratch_folder(plant(shm / "ours")).lstat()
      result = [found.st_uid == os.getuid(), found.st_gid == user.pw_gid, oct(found.st_mode)]`);
    expect(outcome).toEqual(safely([true, true, "0o40770"]));
  });
});

test("the folders of a container that runs as root are closed to the service user's writes", () => {
  const outcome = inSandbox(`
    home = system.make_root_folder(system.make_user_folder(root / "cache/key-root")).stat()
    scratch = system.make_scratch_folder(root / "tmp/id", is_for_root=True).stat()
    result = [[one.st_uid == os.getuid(), oct(one.st_mode)] for one in (home, scratch)]`);
  expect(outcome).toEqual(
    safely([
      [true, "0o40700"],
      [true, "0o40750"],
    ]),
  );
});

test("an owner's link, which moves our folder to another disk, is followed", () => {
  const outcome = inSandbox(`
    system.USER = "no-such-user" if os.getuid() else system.USER
    (base / "disk").mkdir()
    (root / "weights").symlink_to("../disk")
    system.write_file(root / "weights/key/file", "text")
    result = (base / "disk/key/file").read_text()`);
  expect(outcome).toEqual(safely("text"));
});

test("the draft of a write that was cut off does not stop the next", () => {
  const outcome = inSandbox(`
    import threading
    (root / f".record.{threading.get_native_id()}").write_text("half")
    system.write_file(root / "record", "whole")
    result = [(root / "record").read_text(), sorted(os.listdir(root))]`);
  expect(outcome).toEqual(safely(["whole", ["record", "work"]]));
});
