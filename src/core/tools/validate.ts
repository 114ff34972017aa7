// A module of its own, so that bundlers give the validator a chunk of its own.
export { validate } from "@cfworker/json-schema";
