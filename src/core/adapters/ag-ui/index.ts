export { chatSessionId } from "../chat/posted.js";
export { createAgUiHandler } from "./endpoint.js";
