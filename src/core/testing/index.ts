export { MockClassifier, MockProposer, type MockStep } from "./mocks.js";
export { eventLogContract, type StoreUnderTest } from "./store-contract.js";
export { PlaybackProposer } from "./playback.js";
export {
  assertQuotas,
  assertRefusals,
  assertToolOrder,
  type ExpectedCall,
  type ExpectedRefusal,
} from "./assertions.js";
export { assertGoldenPath, type GoldenOptions } from "./golden.js";
export { measureSuccessRate, type SuccessRate, type SuccessRateOptions } from "./success-rate.js";
export type { SessionLike } from "./subject.js";
