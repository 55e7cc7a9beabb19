import fc from "fast-check";
import { type Api, STAND_IN_ANSWER } from "./api";
import type { Stack } from "./stack";

const PIECES = [..."\"'`$%\\ \t\n\r;&|<>*?~#!=,{}()é漢🙂-", "$HOME", "${PATH}", "$(id)", "%i", "%%", "\\n", "--", "a"];
const awkward = fc.string({ unit: fc.constantFrom(...PIECES), minLength: 1, maxLength: 12 });

/** One start carries all the samples: as variables, as plain flags and inside a JSON one. */
export async function expectTextToArriveExactly(stack: Stack, api: Api): Promise<void> {
  const samples = fc.sample(awkward, { seed: 7, numRuns: 200 });
  const env = Object.fromEntries(samples.map((text, index) => [`TEXT_${index}`, text]));
  const whole = `-${samples.join("")}`;
  const name = `name ${samples.slice(0, 20).join("")}`;
  const args = { "chat-template": whole, "override-generation-config": { stop: samples }, "served-model-name": name };
  // In a model file, since Pulumi itself drops a newline at the start of a value in a stack's config.
  stack.project.write("awkward.yaml", JSON.stringify({ env, args }));
  Object.assign(stack.main, { use: "./awkward.yaml", env: {}, args: {} });
  await stack.up();
  const ranks = await api.ranks();
  expect(ranks).toHaveLength(2);
  for (const rank of ranks) {
    expect(rank.env).toMatchObject(env);
    expect(rank.argv).toContain(`--chat-template=${whole}`);
    expect(rank.argv).toContain(`--override-generation-config=${JSON.stringify({ stop: samples })}`);
  }
  expect(await api.chat("Hello", { model: name })).toBe(STAND_IN_ANSWER);
  await stack.isSettled();
  delete stack.main.use;
}
