import type { Access, Attempt } from "toolcallcontrol/server";
import { ROLE_HEADER } from "../agent/roles.js";

/** The shop has one customer, and every chat is theirs. */
const CHAT = { owner: "customer", profile: "support" };

/** Who may do what. A real shop would read its own session cookie here, and not trust a header. */
export function authorize(request: Request, { command }: Attempt): Access | null {
  switch (request.headers.get(ROLE_HEADER)) {
    case "customer":
      return { by: "customer", ...CHAT };
    case "manager":
      return {
        by: "manager",
        grant: ["approve", "settle", "list", "inspect"],
        // With no `owner` a manager reaches every chat. One that they start is for the customer.
        ...(command.type === "create" && CHAT),
      };
    default:
      return null;
  }
}
