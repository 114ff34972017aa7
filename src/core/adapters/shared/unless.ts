import { codeOf } from "../../model/errors.js";

/** For a promise's `catch`: errors with these codes become undefined, and others are thrown on. */
export const unless =
  (...codes: string[]) =>
  (error: unknown): undefined => {
    if (!codes.includes(codeOf(error) ?? "")) throw error;
  };
