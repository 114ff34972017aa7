// Puts the package on `window` as `tcc`, and zod as `z`, for `page.evaluate`.
import * as core from "toolcallcontrol";
import * as browser from "toolcallcontrol/browser";
import * as testing from "toolcallcontrol/testing";
import * as zod from "zod";

const entries = { ...core, ...browser, ...testing };

declare global {
  const tcc: typeof entries;
  const z: typeof zod;
}

Object.assign(window, { tcc: entries, z: zod });
