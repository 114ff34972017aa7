"use client";

export type { CallPart, ChatMessage, TextPart } from "./messages.js";
export { useSession, type UseSession } from "./use-session.js";
export { useSessions, type UseSessions } from "./use-sessions.js";
export { useTool } from "./use-tool.js";
