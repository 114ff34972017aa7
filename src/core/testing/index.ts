export { MockClassifier, MockProposer, type MockStep } from "./mocks.js";
export { eventLogContract, type StoreUnderTest } from "./store-contract.js";
