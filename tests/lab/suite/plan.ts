// Which of the files in tests/e2e/ a run takes, and in what order.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { checkout } from "../state";
import { type Extra, FILES, UNLISTED } from "./files";

export interface Job {
  name: string;
  /** How the full names of its tests begin, where not all of them run. */
  only?: string[];
  needs: Extra[];
}

export const pathOf = (name: string) => `tests/e2e/${name}.test.ts`;

export function testFiles(): string[] {
  const paths = readdirSync(join(checkout, "tests/e2e"), { recursive: true, encoding: "utf8" });
  return paths.flatMap((path) => /^(.*)\.test\.ts$/.exec(path)?.[1] ?? []).sort();
}

/** A file's own name, or else any part of its path. */
function namedBy(word: string, files: string[]): string[] {
  if (files.includes(word)) return [word];
  const found = files.filter((name) => join(checkout, pathOf(name)).includes(word.replace(/^\.\//, "")));
  if (found.length === 0) throw new Error(`No file in tests/e2e/ is named ${word}. It has ${files.join(", ")}.`);
  return found;
}

/** The longest first, so that the labs end together. A file that is named runs whole. */
export function planRun({ all, words }: { all: boolean; words: string[] }, files = testFiles()): Job[] {
  const notesOf = (name: string) => FILES[name] ?? UNLISTED;
  const chosen = words.length > 0 ? [...new Set(words.flatMap((word) => namedBy(word, files)))] : files;
  return chosen
    .toSorted((one, other) => notesOf(other).minutes - notesOf(one).minutes)
    .flatMap((name) => {
      const { byDefault, needs = [] } = notesOf(name);
      if (all || words.length > 0 || byDefault === "all") return [{ name, needs }];
      return byDefault ? [{ name, needs, only: byDefault }] : [];
    });
}
