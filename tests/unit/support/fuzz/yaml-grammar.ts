/** Every JavaScript object seems to have these. */
export const BUILT_IN_NAMES = ["__proto__", "constructor", "toString", "valueOf", "hasOwnProperty"];

export const YAML_RULES: Record<string, string[]> = {
  key: ["seed", "k§", "⟦k⟧", "<<", "tensor_parallel", "ports", "env_file", "include", "‹name›", ...BUILT_IN_NAMES],
  scalar: ["1", "-1", "0", "0.5", "1e308", ".inf", "null", "true", "text", '"{‹key›}"', "⟦1⟧", '"⟦‹token›⟧"', "*a"],
  flow: [
    ...["‹scalar›", "‹scalar›", "&a ‹flow›", "[‹flow›, ‹flow›]", '{"‹key›": ‹flow›, ‹key›: ‹flow›}', "!!set {a}"],
    ...["⟦[⟧1⟦]⟧", "⟦{a: ⟧1⟦}⟧", "[⟦‹scalar›, ⟧1]", "{⟦k§: ‹scalar›, ⟧a: 1}", "{[‹scalar›]: 1}", "&a [*a]"],
  ],
  entries: ["‹key›: ‹flow›", "‹entries›\n  ‹entries›", "⟦k§: ‹scalar›\n  ⟧a: 1", "‹key›:\n   ⟦- ⟧1"],
};
