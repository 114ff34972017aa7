import { createRoot } from "react-dom/client";
import { IndexedDbEventLog } from "toolcallcontrol/browser";
import { ProductionDevtools } from "toolcallcontrol/devtools";
import { refundRunner } from "../agent.js";
import { Chat } from "../chat.jsx";

const runner = refundRunner("client", new IndexedDbEventLog());

createRoot(document.getElementById("root")).render(
  <>
    <Chat source={runner} />
    <ProductionDevtools source={runner} />
  </>,
);
