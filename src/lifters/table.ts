import { jax } from "./jax/language.js";
import type { Language } from "./language.js";
import { torch } from "./torch/language.js";

export const LANGUAGES = { torch, jax } as const satisfies Record<string, Language>;

export type LanguageName = keyof typeof LANGUAGES;
