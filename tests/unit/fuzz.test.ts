import { FUZZ_TIMEOUT, fuzzed } from "./support/fuzz/watch";

test("the fuzzer finds a crash, quadratic work and backtracking, and passes linear work", async () => {
  expect((await fuzzed("faulty-target.ts", 0, 2)).faults).toEqual([
    expect.stringMatching(/crashed: TypeError: planted/),
    expect.stringMatching(/^\{"text":"square.* grows faster than its size/),
    expect.stringMatching(/^\{"text":"⟦a⟧!"\} at 1000 bytes hung$/),
  ]);
}, 120_000);

test.each(["import", "fit"])(
  "%s answers or refuses any input, with work that grows no faster than its size",
  async (command) => {
    const { faults, answered, refused } = await fuzzed(`${command}-target.ts`);
    expect(faults).toEqual([]);
    expect(Math.min(answered, refused)).toBeGreaterThan(5);
  },
  FUZZ_TIMEOUT,
);
