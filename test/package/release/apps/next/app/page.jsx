"use client";

import { connect } from "toolcallcontrol/client";
import { Devtools, ProductionDevtools } from "toolcallcontrol/devtools";
import { Chat } from "../../chat.jsx";

const source = connect("/api/agent");

// In a production build, only the second of the two may show its button.
export default function Page() {
  return (
    <>
      <Chat source={source} />
      <Devtools source={source} />
      <ProductionDevtools source={source} />
    </>
  );
}
