const common = {
  transform: { "\\.ts$": ["@swc/jest", { jsc: { target: "es2023" } }] },
  modulePathIgnorePatterns: ["<rootDir>/dist"],
};

// Looking a global up in Jest's sandbox is slow enough to double the time of the tests on hosts in memory.
const OFTEN_USED = ["Array", "Boolean", "JSON", "Map", "Math", "Number", "Object", "Promise", "Set", "String"];

module.exports = {
  // Only a guard against a hang. On a busy machine, loading Pulumi's SDK alone can take the default of 5 s.
  testTimeout: 60_000,
  projects: [
    {
      ...common,
      displayName: "unit",
      sandboxInjectedGlobals: OFTEN_USED,
      testMatch: ["<rootDir>/tests/unit/**/*.test.ts"],
    },
    {
      ...common,
      displayName: "lab",
      testMatch: ["<rootDir>/tests/e2e/**/*.test.ts"],
      setupFilesAfterEnv: ["<rootDir>/tests/e2e/support/setup.ts"],
    },
  ],
};
