import { after } from "next/server";
import { FileEventLog } from "toolcallcontrol/node";
import { createHandler } from "toolcallcontrol/server";
import { refundRunner } from "../../../../agent.js";

export const { GET, POST } = createHandler({
  runner: refundRunner("server", new FileEventLog("./next-sessions")),
  authorize: () => ({ by: "test", owner: "test", profile: "shop", grant: ["list", "inspect"] }),
  waitUntil: after,
});
