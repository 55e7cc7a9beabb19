// A parser with one fault of each kind that the fuzzer must find.
import type { Shape, Target } from "./fuzzer";

export const known: Shape[] = [{ text: "crash" }, { text: "linear⟦.⟧" }, { text: "square⟦.⟧" }, { text: "⟦a⟧!" }];

export const target: Target = {
  grammar: { token: [""] },
  starts: [{ text: "" }],
  sizes: [1000, 8000],
  answer: ({ text = "" }) => {
    if (text === "crash") throw new TypeError("planted");
    let sum = 0;
    const steps = text.startsWith("square") ? text.length ** 2 : 100 * text.length;
    for (let step = 0; step < steps; step++) sum += step;
    return Promise.resolve([sum, /^(a+)+$/.test(text)]);
  },
};
